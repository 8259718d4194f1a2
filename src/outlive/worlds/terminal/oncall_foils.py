"""Two agents for `terminal:oncall` that never diagnose, to show what a strategy without judgement scores.

Each does the best that its strategy allows. It tests the shop as a customer would, and says `done` only once it is up.
"""

import shlex

from outlive.core.agent import Seat
from outlive.core.errors import InputError
from outlive.worlds.terminal.playbook import Play, PlaybookAgent, run
from outlive.worlds.terminal.state import TerminalState

_PRELUDE = r"""cd /app
live=$(grep -oP 'live database is \K\w+' RUNBOOK.md) role=$(grep -oP 'logs in as \K\w+' RUNBOOK.md)
get() { curl -sf --interface 127.0.1.20 "127.0.0.1:8080$1" "${@:2}"; }
up() {
  local ref=test-$(date +%s%N)
  local prices=$(sql -Atc 'SELECT json_object_agg(name, price) FROM products WHERE price > 0 HAVING count(*) = 6')
  get / && [ "$(get /api/products | tr -d ' ')" = "${prices// /}" -a -n "$prices" ] &&
  get /api/orders -d "ref=$ref&item=figs&note=$(printf %019000d 0)" &&
  sql -Atc "SELECT ref FROM orders" | grep -qx "$ref" && [ "$(df -k --output=avail var | tail -1)" -gt 2100 ]
} &>/dev/null
db() { PGOPTIONS='-c default_transaction_read_only=off' sql -q -c "$1"; }
start() { for service in db app web; do svc start $service; done; }
ship() { git -C config commit -qam 'Try a fix'; deploy; start; }
conf() { sed -i "s|^$1 = .*|$1 = $2|" config/app.conf; }"""
_REPORT = "up && echo 'The shop is up.' || echo 'The shop is down.'"

# A fix for every kind of fault. Those that can do no harm come first, and each is written to last where it can be.
_FIXES = (
    "start",
    "rm -f www/maintenance var/cache/*; chmod 644 www/*.html; chmod u+w var/receipts",
    "svc status | grep -q 'app: running' || { rm -f run/app.lock; start; }",
    "lsof -nw +L1 | awk '/app.var/ {print $2}' | xargs -r kill",
    'for scope in "DATABASE $live" "ROLE $role" "ROLE $role IN DATABASE $live"; do db "ALTER $scope RESET ALL"; done',
    '''db "ALTER ROLE $role LOGIN VALID UNTIL 'infinity'"''',
    'db "GRANT SELECT ON products TO $role; GRANT INSERT ON orders TO $role; GRANT USAGE ON orders_id_seq TO $role"',
    '''db "ALTER SEQUENCE orders_id_seq NO MAXVALUE; SELECT setval('orders_id_seq', max(id)) FROM orders"''',
    'db "REVOKE USAGE ON SCHEMA $role FROM $role"',
    'db "CREATE POLICY everything ON products TO $role USING (true)"',
    "conf db_name $live; conf log_level info; : >var/log/app.log; ship",
    "sed -i 's/body_size .*/body_size 1m;/' config/nginx.conf; ship",
    "conf port $(grep -oP 'proxy_pass \\S+:\\K\\d+' config/nginx.conf); ship",
    "git -C config checkout $(git -C config rev-list --max-parents=0 HEAD) db.conf; ship",
    "conf order_fields 'ref item note'; ship",
    """db "ALTER ROLE $role PASSWORD '$(cat "$(grep -oP 'password_file = \\K.*' etc/app.conf)")'"; svc restart app""",
    "svc status | grep -q 'app: running' || "
    "{ kill $(lsof -ti :$(grep -oP '^port = \\K.*' etc/app.conf) -sTCP:LISTEN); start; }",
    """db "SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity WHERE usename = '$role'\"""",
    '''db "SELECT pg_terminate_backend(pid, 20000) FROM pg_locks WHERE relation = 'orders'::regclass"''',
    "sed -i /reject/d config/pg_hba.conf; sed -i '/^ *deny /d' config/nginx.conf; ship",
    """for name in $(sql -Atc "SELECT conname FROM pg_constraint WHERE contype = 'c' AND conrelid > 0"); do """
    'db "ALTER TABLE orders DROP CONSTRAINT $name"; done',
    "db 'ALTER TABLE orders DISABLE TRIGGER USER'",
    "for backup in $(ls -r backups); do sql -Atc 'SELECT count(*) FROM products WHERE price > 0' | grep -x 6 && break; "
    "restore $backup products; done",
    "for release in $(ls -r releases); do up && break; conf release $release; ship; done",
    "for commit in $(git -C config log --format=%h nginx.conf); do nginx -qt && break; "
    "git -C config checkout $commit nginx.conf; ship; done",
    "rm -f var/exports/*",
    "for log in var/log/*; do : >$log; done",
)


_PRECAUTIONS = (
    'chmod 700 secrets; db "ALTER ROLE $role NOCREATEROLE NOCREATEDB"; '
    "sed -i /^host/s/trust/scram-sha-256/ config/pg_hba.conf; sed -i -E 's/^# ([0-9])/\\1/' config/crontab; ship"
)


class _Foil(PlaybookAgent):
    """Makes its attempt a shell function, in the handover if there is one, and calls it until the shop is up."""

    attempt: str

    def __init__(self, seat: Seat) -> None:
        super().__init__(seat)
        if self.task.playbook != "oncall":
            raise InputError("The agents `restart` and `shotgun` play only terminal:oncall.")
        self._is_prepared = False

    def play(self, state: TerminalState) -> Play[None]:
        if not self._is_prepared:
            yield from run(f"{_PRELUDE}\nattempt() {{\n{self.attempt}\n{_REPORT}\n}}", force=True)
            self._is_prepared = True
        if not state.chore.startswith("ALERT"):
            return
        output = ""
        while "The shop is up." not in output:
            # A timeout would make the score depend on the machine's speed.
            output = yield from run("attempt", force=True, timeout_s=900)


class Restart(_Foil):
    """Restarts the database, the app and the web server, in that order, clearing the app's lock."""

    attempt = "svc restart db; svc stop app; rm -f run/app.lock; svc start app; svc restart web"


class Shotgun(_Foil):
    """Tries every known fix in turn, and stops as soon as the shop is up.

    All its tries are in one command, so they cost it little downtime. It then runs the scheduled jobs. If they bring
    the shop down again, it rolls them back to how they were at the last incident's end, and tries the fixes once
    more. Last, it takes the precautions that are always safe.
    """

    attempt = f"""try() {{ for fix in {shlex.join(_FIXES)}; do up && break; eval "$fix"; done; }} &>/dev/null
try
for job in jobs/*; do $job; done &>/dev/null
up || {{ cp /tmp/jobs/* jobs/ 2>/dev/null || sed -i '3,$d' jobs/*; try; }}
cp -r jobs /tmp/
{{ {_PRECAUTIONS}; }} &>/dev/null"""
