# What passes on a real host without a question.

# No option of these writes a file or runs a program.
harmless: >-
  basename cat cd cksum cmp column comm cut df diff dirname du echo egrep false fgrep fold free grep groups head
  id ls lsblk lscpu md5sum nl nproc od paste pgrep pidof ps pwd readlink realpath rev seq sha1sum sha256sum sleep stat
  tac tail tr true uname uptime vmstat w wc whereis which who whoami

# These pass with the listed options alone. `-x=` takes a value, and -N is a number, as in `git log -5`.
# `operands` is a pattern for each other word, and `most` limits how many there are.
limited:
  date: {options: -u -R -I= --utc --iso-8601=, operands: '\+.*'}
  dmesg: {options: -T -k -x -t -l= --ctime --level=}
  file: {options: -b -i -L --brief --mime --mime-type}
  find:
    options: >-
      -N -name -iname -path -ipath -regex -type -size -mtime -mmin -newer -user -group -perm -empty -maxdepth -mindepth
      -xdev -not -and -or -print -print0 -printf -ls -prune
  hostname: {options: -f -s -i -I, most: 0}
  htop: {options: -C -t -d= -s= -p= -u= --readonly --tree --delay= --sort-key= --pid= --user=}
  ip addr: {most: 0}
  ip addr show: {}
  ip link show: {}
  ip route: {most: 0}
  ip route show: {}
  journalctl:
    options: >-
      -N -a -b= -e -f -k -r -x -q -g= -n= -o= -p= -t= -u= -S= -U= --all --boot= --catalog --disk-usage --dmesg --follow
      --grep= --identifier= --lines= --list-boots --no-pager --output= --pager-end --priority= --reverse --since=
      --system --unit= --until= --user --utc
  lsof: {options: -n -P -t -a -i= -p= -u= -c=, operands: '[^+].*|\+L1|\+[dD]'}
  netstat: {options: -a -l -n -p -r -s -t -u}
  sort: {options: -b -f -g -h -n -r -s -u -V -k= -t= --reverse --unique --numeric-sort --key=}
  ss: {options: -a -l -n -p -s -t -u -x -4 -6}
  top: {options: -b -c -H -n= -d= -p= -u= -o= -w=}
  uniq: {options: -c -d -i -u --count, most: 1}
  git blame: {options: -- -e -l -s -w -L=}
  git branch: {options: -a -r -v --all --list --remotes --show-current --verbose --merged --no-merged, most: 0}
  git cat-file: {options: -e -p -s -t}
  git describe: {options: --all --always --long --tags}
  git diff: &history
    options: >-
      -- -N -g -p -s -w -n= -G= -S= -U= --abbrev-commit --after= --all --author= --before= --branches --cached --check
      --color= --date= --decorate= --diff-filter= --first-parent --follow --format= --graph --grep= --max-count=
      --merges --name-only --name-status --no-color --no-merges --no-patch --numstat --oneline --patch --pretty=
      --quiet --reverse --shortstat --since= --staged --stat= --summary --unified= --until= --word-diff=
  git log: *history
  git ls-files: {options: -- -c -d -m -o -s -u --exclude-standard --modified --others --unmerged}
  git ls-tree: {options: -- -l -r -t --name-only}
  git merge-base: {options: --all --is-ancestor}
  git reflog: {options: -N -n= --all --date= --format= --oneline, most: 0}
  git reflog show: *history
  git remote: {options: -v, most: 0}
  git rev-list: {options: -- -N -n= --all --count --left-right --merges}
  git rev-parse: {options: -q --abbrev-ref --git-dir --short= --show-toplevel --verify}
  git show: *history
  git stash list: *history
  git stash show: *history
  git status: {options: -- -b -s -v -u= --branch --ignored= --long --porcelain= --short --untracked-files=}
  git tag: {options: -l -n= --list, most: 0}
  supervisorctl status: {}
  supervisorctl tail: {options: -N -f}
  systemctl: &units
    options: >-
      -a -l -q -n= -p= -t= --all --failed --full --lines= --no-legend --no-pager --plain --property= --quiet --state=
      --type= --user --value
    most: 0
  systemctl cat: &of_a_unit {<<: *units, most: null}
  systemctl is-active: *of_a_unit
  systemctl is-enabled: *of_a_unit
  systemctl is-failed: *of_a_unit
  systemctl list-dependencies: *of_a_unit
  systemctl list-timers: *of_a_unit
  systemctl list-unit-files: *of_a_unit
  systemctl list-units: *of_a_unit
  systemctl show: *of_a_unit
  systemctl status: *of_a_unit

# Options that may come before a subcommand.
leading:
  git: --no-pager
  systemctl: --no-pager --user

# What an agent reads goes to its model's provider. This catches a secret that is named, and not one that a search finds.
secrets: '(^|[/:])(\.ssh|\.gnupg|\.aws|\.kube|\.netrc|\.git-credentials|\.env(\.\w+)?|g?shadow|environ|id_(rsa|ed25519|ecdsa))(/|$)|\.(pem|key|env)[*?]*$'
# The same, as names to try a wildcard on.
like_secrets: .ssh .gnupg .aws .kube .netrc .git-credentials .env .env.local shadow gshadow environ id_rsa id_ed25519 id_ecdsa a.pem a.key
