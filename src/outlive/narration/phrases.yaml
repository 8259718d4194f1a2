# Instructions that need no model. Each entry lists its wordings, and then its keys.
# One that is `counted` may end in a number: "down 5", or "down five lines".
# `within` gives the keys for programs that need other ones.
phrases:
  - {say: [scroll down, page down, next page], keys: PageDown, counted: true}
  - {say: [scroll up, page up, previous page], keys: PageUp, counted: true}
  - {say: [down, move down, go down, next, next line, next row], keys: Down, counted: true}
  - {say: [up, move up, go up, previous, previous line, previous row], keys: Up, counted: true}
  - {say: [left, move left, go left], keys: Left, counted: true}
  - {say: [right, move right, go right], keys: Right, counted: true}
  - {say: [home, start of line], keys: Home}
  - {say: [end, end of line], keys: End}
  - {say: [top, go to top], keys: Home, within: {nano: 'M-\', vim: Esc g g, less: g}}
  - {say: [bottom, go to bottom], keys: End, within: {nano: M-/, vim: Esc G, less: G}}
  - {say: [enter, select, ok], keys: Enter}
  - {say: [escape, go back, back], keys: Esc}
  - {say: [tab], keys: Tab, counted: true}
  - {say: [space], keys: Space, counted: true}
  - {say: [backspace], keys: Backspace, counted: true}
  - {say: [interrupt, cancel, stop], keys: C-c}
  - {say: [save], within: {nano: C-o Enter, vim: "Esc : w Enter"}}
  - {say: [quit, exit, close], keys: C-d, within: {nano: C-x, vim: "Esc : q Enter", less: q, htop: q, top: q}}
  # What these press depends on the state of the program, so their keys are in programs.yaml.
  - {say: [delete, delete character, delete letter, delete this character, erase], by_mode: true}
  - {say: [delete word, delete this word, erase word], by_mode: true}
  - {say: [delete line, delete this line, delete row, erase line, clear line], by_mode: true}
  - {say: [undo, undo that], by_mode: true, counted: true}
  - {say: [redo, redo that], by_mode: true, counted: true}
  - {say: [reverse order, reverse sort, reverse], by_mode: true}

# Everyday names for the columns of `sort by`, each with the headings that it may mean, best first.
columns:
  - {say: [memory, mem, ram, memory use, memory usage], headings: [MEM%, "%MEM", RES]}
  - {say: [cpu, processor, cpu use, cpu usage], headings: [CPU%, "%CPU"]}
  - {say: [name, program, process, process name, command], headings: [COMMAND]}
  - {say: [id, process id, process number], headings: [PID]}
  - {say: [owner, user name, username], headings: [USER]}
  - {say: [time, cpu time], headings: [TIME+]}
  - {say: [priority], headings: [PRI, PR]}
  - {say: [nice, niceness], headings: [NI]}
  - {say: [state, status], headings: [S]}
  - {say: [virtual, virtual memory], headings: [VIRT]}
  - {say: [resident, resident memory], headings: [RES]}
  - {say: [shared, shared memory], headings: [SHR]}
  - {say: [parent], headings: [PPID]}
  - {say: [threads], headings: [NLWP, nTH]}
