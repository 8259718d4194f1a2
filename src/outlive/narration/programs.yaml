# How each program does the everyday words. programs.py explains the fields.
# Keys are separated by spaces. `ready` stands for the program's `ready` keys, and `count` for the number that was said.
# `Right*rest` presses Right once for each letter of the word from the cursor on, and `*word` for the whole word.

nano:
  names: nano|pico|editor
  keys:
    delete: Delete
    delete word: Right*rest Backspace*word
    delete line: M-Delete
    undo: M-u
    redo: M-e
  # With the mark set, nano would delete all that is marked. One key both sets and unsets it.
  unmark: {key: M-a, until: 'Mark Unset[ \]]*$'}
  # nano hides its cursor after a search, until the next key.
  search: {open: C-w, prompt: '^Search.*:$', missing: '\[ ".*" not found \]', after: C-l}
  modes:
    - cursor: hidden
      screen: '\A.* DIR: |^\^L Refresh'
      busy: nano is showing its help or a list of files. Say quit to leave that first.
    - cursor: on a bar
      keys: {delete: Backspace}
      busy: nano is asking a question. Answer it, or say cancel.

vim:
  names: vi|vim(\..+)?|nvim|view
  # Unlike Esc, this reaches normal mode from any other, and without a wait.
  ready: C-\ C-n
  resume: a
  keys:
    delete: ready x
    delete word: ready d i w
    delete line: ready count d d
    undo: ready u
    redo: ready C-r
  search: {open: ready /, prompt: ^/$, syntax: vim, missing: 'E(486|384|385): '}
  modes:
    - {cursor: on the last row, line: ^Press ENTER}
    - cursor: on the last row
      line: '^[:/?]'
      keys: {delete: Backspace, delete word: C-w, delete line: C-u}
      busy: vim is reading a command. Say enter or escape first.
    # In the question about a swap file, d would delete that file.
    - {cursor: on the last row, busy: 'vim is asking a question. Answer it, or say escape.'}
    # Control O runs one command and returns, so that what is typed next is still text.
    - {screen: '^[- ]*(INSERT|V?REPLACE)\b.*\n?.*\Z', ready: C-o, redraw: C-o C-l}
    - {screen: '^-- (\(\w+\) )?(VISUAL|SELECT).*\Z', keys: {delete: Delete}}
    - line: '^[\d +]*\+--+ *\d+ lines'
      keys: {undo: ready u, redo: ready C-r}
      busy: The cursor is on a closed fold of several lines. Say press z v to open it.

less:
  names: less|man|pager|more
  current_line: first row
  search:
    open: /
    prompt: ^/$
    syntax: regex
    missing: '^Pattern not found.*\Z'
    dismiss: Enter
    again: "n"
    hint: The search goes downwards only. Say top first to search everything.

htop:
  names: htop
  keys: {reverse order: I Home}
  search: {open: F3, prompt: 'Search:$', missing_changes_colour: true, step: F3}
  sort:
    open: F6
    menu: ^Sort by
    choose: Enter Home
    cancel: Esc
    # The menu has other names than the table's heading.
    headings:
      PRI: PRIORITY
      NI: NICE
      VIRT: M_VIRT
      RES: M_RESIDENT
      SHR: M_SHARE
      S: STATE
      CPU%: PERCENT_CPU
      MEM%: PERCENT_MEM
      NCPU%: PERCENT_NORM_CPU
      TIME+: TIME
      START: STARTTIME
      CODE: M_TRS
      DATA: M_DRS
      SWAP: M_SWAP
      PSS: M_PSS
      SID: SESSION
      UID: ST_UID
      IO: IO_PRIORITY
      DISK READ: IO_READ_RATE
      DISK WRITE: IO_WRITE_RATE
      DISK R/W: IO_RATE
  modes:
    - {screen: '^F1Help.*\Z'}
    # In the menu of signals, the Enter that ends a search or a sort would kill a process.
    - {busy: htop is not showing its list of processes. Say escape first.}

top:
  names: top
  current_line: first row
  keys: {reverse order: R Home}
  search: {open: L, prompt: ^Locate string$, missing: '".*" not found', again: "&", hint: Capital letters matter here.}
  sort: {open: f, menu: ^Fields Management, choose: s q Home, cancel: q}
  modes:
    - {screen: ^(Fields Management|Help for), busy: top is not showing its list of processes. Say escape first.}
    - {cursor: shown, busy: 'top is asking a question. Answer it, or say escape.'}

# A shell or Python that is waiting for a command, with its own line editor.
prompt:
  names: bash|zsh|fish|python[\d.]*
  is_prompt: true
  keys:
    delete: Delete
    delete word: Right*rest C-w
    delete line: C-e C-u
    undo: C-_
  modes:
    - cursor: at the end of the line
      keys: {delete: Backspace}

# Any program, such as dash or cat, that leaves the editing of a line to the terminal.
plain prompt:
  is_prompt: true
  keys: {delete: Backspace, delete word: C-w, delete line: C-u}
