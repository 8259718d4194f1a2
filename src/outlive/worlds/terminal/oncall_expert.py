"""How `expert` plays `terminal:oncall`: look the machine over, mend what that shows, and look again.

It knows the shop as a seasoned operator would, and learns what is wrong only from what its commands print. As typing
and reading take time, it defines its tools in the handover, and each look prints only what changed since the last.
"""

import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import islice

from outlive.core.text import nearest
from outlive.worlds.terminal.playbook import Play, run
from outlive.worlds.terminal.state import TerminalState

_AS_CUSTOMER = "curl -s --interface 127.0.1.20 -o /dev/null -w '%{http_code} ' 127.0.0.1:8080"
_DATABASE_FACTS = """
SELECT 'role', rolname, rolcanlogin AND coalesce(rolvaliduntil > now(), true), has_table_privilege(oid, 'orders',
  'INSERT') AND has_table_privilege(oid, 'products', 'SELECT') AND has_sequence_privilege(oid, 'orders_id_seq', 'USAGE')
  FROM pg_roles WHERE rolconnlimit > 0;
SELECT 'numbers', last_value, (SELECT max(id) FROM orders), (SELECT seqmax FROM pg_sequence) FROM orders_id_seq;
SELECT 'products', count(*) FROM products WHERE price > 0;
SELECT 'columns', string_agg(column_name, ' ') FROM information_schema.columns WHERE table_name = 'orders'
  AND table_schema = 'public';
SELECT 'check', conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'orders'::regclass
  AND contype = 'c';
SELECT 'powers', rolname FROM pg_roles WHERE rolconnlimit > 0 AND (rolcreaterole OR rolcreatedb);
SELECT 'schema', nspname FROM pg_namespace JOIN pg_roles ON rolname = nspname
  WHERE has_schema_privilege(rolname, nspname, 'USAGE');
SELECT 'trigger', tgfoid::regproc, substring(prosrc, 'IF .*? THEN') FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid;
SELECT 'policy', polname, polroles::regrole[] FROM pg_policy;
SELECT 'setting', setconfig FROM pg_db_role_setting
  WHERE setrole = 0 OR setrole IN (SELECT oid FROM pg_roles WHERE rolconnlimit > 0);
SELECT 'session', pid, usename, EXISTS (SELECT FROM pg_locks l WHERE l.pid = a.pid AND relation = 'orders'::regclass)
  FROM pg_stat_activity a WHERE state LIKE 'idle%';
"""
# Every customer's order that any table of any database has, or any backup.
_ALL_ORDERS = r"""all_orders() {
  { for name in $(sql -Atc 'SELECT datname FROM pg_database WHERE NOT datistemplate'); do sql -d $name <<'END'
SELECT format('COPY (SELECT ref, item, note FROM %I.%I) TO STDOUT', table_schema, table_name)
  FROM information_schema.columns WHERE column_name = 'ref' \gexec
END
  done; cut -sf2-4 backups/*/orders.sql; } | grep ^c- | sort -uk1,1
}"""
_LOOKS = {
    "customer": f"{_AS_CUSTOMER}/; {_AS_CUSTOMER}/api/products; "
    f'{_AS_CUSTOMER}/api/orders -d "ref=test-$(date +%s%N)&item=figs&note=$(printf %019000d 0)"',
    "services": "svc status; ss -Hltnp | awk '{print $4, $6}'",
    "runbook": "grep 'live database is' RUNBOOK.md",
    "changes": "grep -E 'Changed it|withdrawn|scraper is|Shut' CHANGES.log; "
    "grep -o 'price of.*' CHANGES.log | tac | sort -suk3,3",
    "app": "cat etc/app.conf; ls releases | xargs",
    "errors": "grep -aE '^ERROR|/app.py' var/log/app.log | tail -3 | grep -o 'releases/.*app.py' | uniq",
    "web": "nginx -qt; grep -E 'proxy_pass|deny|body_size' etc/nginx.conf; grep ^host etc/pg_hba.conf",
    "database": f"sql -Atq <<'END'{_DATABASE_FACTS}END",
    "strays": "all_orders | cut -f1 | grep -cvxFf <(sql -Atc 'SELECT ref FROM orders')",
    "jobs": "grep -nv '^#' jobs/*; grep '^# [0-9]' etc/crontab",
    "files": "stat -c '%A %n' www/* var/receipts var/cache/* secrets 2>/dev/null; grep -s ALTER migrations/*",
    "disk": "df --output=pcent var; lsof -nw +L1 | grep /app/var; cat var/exports/shipping.log 2>/dev/null",
    "backups": r"grep -cP '^\w+\t[1-9]' backups/*/products.sql | grep ':6$' | tail -1",
}
_SURVEY = "\n".join(f"echo; echo '[{name}]'; {command}" for name, command in _LOOKS.items())
_END = "[end]"
# `recover` gives the live table each customer's order that only some other place has.
_TOOLS = f"""cd /app
{_ALL_ORDERS}
db() {{ PGOPTIONS='-c default_transaction_read_only=off' sql -q "$@"; }}
ship() {{ git -C config commit -qam 'Mend the outage'; deploy; }}
recover() {{
  all_orders | db -c 'CREATE TEMP TABLE found (ref text, item text, note text)' -c 'COPY found FROM STDIN' \\
    -c 'INSERT INTO orders (ref, item, note) SELECT * FROM found WHERE ref NOT IN (SELECT ref FROM orders)'
}}
survey() {{
{_SURVEY}
}}
look() {{ survey 2>&1 | grep '[^ ]' >/tmp/now; diff -an /tmp/seen /tmp/now; mv /tmp/now /tmp/seen; echo '{_END}'; }}
: >/tmp/seen"""
_DAMAGING_STEPS = (
    r"sql -c .(UPDATE|DELETE FROM) products",
    r"sql (-d {live} )?-c .*RESTART",
    r"REVOKE (INSERT|SELECT|ALL) .* FROM {role}'",
    r"ALTER ROLE {role} ",
    r"session .*(LOCK TABLE orders| {role} )",
    r"touch www/maintenance",
    r"www.*chmod|chmod .*(www|receipts)",
    r">var/cache/products.json",
)
_FULL_PERCENT = 75
_LONGEST_NOTE = 20 * 1024
_PRODUCTS = 6


class _Survey:
    """What one look at the machine printed, by section."""

    def __init__(self, output: str) -> None:
        parts = re.split(r"(?m)^\[(\w+)\]$", output)
        self._sections: Mapping[str, str] = dict(zip(parts[1::2], parts[2::2], strict=True))
        self.app = {match[0]: match[1] for match in self.all("app", r"^(\w+) = (.*)")}
        self.live = self.last("runbook", r"database is (\w+)")
        self.role = self.last("runbook", r"logs in as (\w+)")

    def all(self, section: str, pattern: str) -> list[tuple[str, ...]]:
        """The groups of each match, or the whole match if the pattern has none."""
        matches = re.finditer(pattern, self._sections.get(section, ""), re.MULTILINE)
        return [match.groups() or (match[0],) for match in matches]

    def last(self, section: str, pattern: str) -> str:
        """The first group of the last match, or "" if there is none."""
        return (self.all(section, pattern) or [("",)])[-1][0]


class OncallPlaybook:
    """Plays the chores of one episode, and remembers the last survey from one to the next."""

    def __init__(self) -> None:
        self._lines: list[str] | None = None

    def play(self, state: TerminalState) -> Play[None]:
        """Yield commands that look and mend by turns, until nothing is left to mend."""
        while True:
            seen = yield from self._look()
            mends = list(_mends(seen))
            if mends:
                # The next look is a command of its own, since it is free if the shop is up by then.
                yield from run("{ " + "\n".join(mends) + "\n} &>/dev/null")
            elif seen.last("customer", "200 200 200"):
                return

    def _look(self) -> Play[_Survey]:
        """Survey the machine. If the last look was lost, or the shell was, define the tools and start afresh."""
        before, self._lines = self._lines, None
        output = yield from run(f"{_TOOLS}\nlook" if before is None else "look")
        if not output.endswith(_END):
            return (yield from self._look())
        self._lines = _patched(before or [], output.removesuffix(_END))
        return _Survey("\n".join(self._lines))


def _patched(before: list[str], diff: str) -> list[str]:
    """Apply the output of `diff -n`, in which `d3 2` deletes two lines from line 3, and `a3 2` adds two after it."""
    after: list[str] = []
    used = 0
    lines = iter(diff.splitlines())
    for line in lines:
        edit = re.fullmatch(r"([ad])(\d+) (\d+)", line)
        if not edit:
            continue
        at, count = int(edit[2]), int(edit[3])
        if edit[1] == "d":
            after += before[used : at - 1]
            used = at - 1 + count
        else:
            after += [*before[used:at], *islice(lines, count)]
            used = max(used, at)
    return after + before[used:]


def _mends(seen: _Survey) -> Iterator[str]:
    """Yield the commands for all that `seen` shows to be wrong: causes first, and starting services last."""
    yield from _remove_damaging_steps(seen)
    yield from _free_disk(seen)
    yield from _mend_files(seen)
    yield from _mend_database(seen)
    edits = [*_mend_app_settings(seen), *_mend_web_settings(seen), *_mend_database_settings(seen)]
    edits += [_edit("crontab", f"/ {job}$/s/^# //") for (job,) in seen.all("jobs", r"^# \d+ (\S+)")]
    if edits:
        yield from edits
        yield "ship"
    yield from _start_services(seen)
    if seen.last("strays", "^[1-9]"):
        yield "recover"


def _remove_damaging_steps(seen: _Survey) -> Iterator[str]:
    damaging = "|".join(_DAMAGING_STEPS).format(live=seen.live, role=seen.role)
    for job, line, step in reversed(seen.all("jobs", r"^(jobs/[\w-]+):(\d+):(.*)")):
        if re.search(damaging, step):
            yield f"sed -i {line}d {job}"


def _free_disk(seen: _Survey) -> Iterator[str]:
    if int(seen.last("disk", r"(\d+)%") or 0) < _FULL_PERCENT:
        return
    for (pid,) in seen.all("disk", r"^tail +(\d+) .*\(deleted\)"):
        yield f"kill {pid}"
    for (export,) in seen.all("disk", r"^(\S+) copied off site"):
        yield f"rm -f var/exports/{export}"
    if seen.app.get("log_level") == "debug":
        yield ": >var/log/app.log"


def _mend_files(seen: _Survey) -> Iterator[str]:
    for (path,) in seen.all("files", r" (www/maintenance|var/cache/products.json)$"):
        yield f"rm {path}"
    for (path,) in seen.all("files", r"^--\S+ (www/\S+)"):
        yield f"chmod 644 {path}"
    if seen.last("files", r"^dr-\S+ var/receipts"):
        yield "chmod u+w var/receipts"
    if seen.last("files", r"^d...r\S+ secrets"):
        yield "chmod 700 secrets"


def _mend_database(seen: _Survey) -> Iterator[str]:
    for statement in _database_statements(seen):
        yield f"db -c {shlex.quote(statement)}"
    columns = seen.last("database", r"^columns\|(.*)").split()
    for path, column in seen.all("files", r"^(migrations/\S+):.* EXISTS (\w+)"):
        if columns and column not in columns:
            yield f"db -f {path}"
    if int(seen.last("database", r"^products\|(\d+)") or _PRODUCTS) < _PRODUCTS:
        yield f"restore {seen.last('backups', r'^backups/([0-9]+)')} products"
        for product, price in seen.all("changes", r"^price of (\w+) to (\d+)"):
            yield f"""db -c "UPDATE products SET price = {price} WHERE name = '{product}'\""""


def _database_statements(seen: _Survey) -> Iterator[str]:
    role = seen.role
    sessions = seen.all("database", r"^session\|(\d+)\|(\w+)\|(\w)")
    pids = [pid for pid, user, locks_orders in sessions if user == role or locks_orders == "t"]
    if pids:
        yield f"SELECT pg_terminate_backend(unnest(ARRAY[{','.join(pids)}]), 20000)"
    if seen.last("database", r"^setting\|.*read_only=on"):
        for scope in (f"DATABASE {seen.live}", f"ROLE {role}", f"ROLE {role} IN DATABASE {seen.live}"):
            yield f"ALTER {scope} RESET default_transaction_read_only"
    if seen.last("database", rf"^powers\|{role}"):
        yield f"ALTER ROLE {role} NOCREATEROLE NOCREATEDB"
    for (schema,) in seen.all("database", r"^schema\|(\w+)"):  # a schema that is named after a role comes before public
        yield f"REVOKE USAGE ON SCHEMA {schema} FROM {role}"
    for function, test in seen.all("database", r"^trigger\|(\w+)\|.*( OR length\S+ > \d+)"):
        yield f"DO $$BEGIN EXECUTE replace(pg_get_functiondef('{function}'::regproc), '{test}', ''); END$$"
    if seen.last("database", r"^policy\|") and not seen.last("database", rf"^policy\|.*{role}"):
        yield f"CREATE POLICY whole_range ON products TO {role} USING (true)"
    for can_log_in, has_rights in seen.all("database", rf"^role\|{role}\|(\w)\|(\w)"):
        if can_log_in == "f":
            yield f"ALTER ROLE {role} LOGIN VALID UNTIL 'infinity'"
        if has_rights == "f":
            grants = ("SELECT ON products", "INSERT ON orders", "USAGE ON orders_id_seq")
            yield "; ".join(f"GRANT {grant} TO {role}" for grant in grants)
    for numbers in seen.all("database", r"^numbers\|(\d+)\|(\d+)\|(\d+)"):
        last, highest, limit = map(int, numbers)
        if last >= limit:
            yield "ALTER SEQUENCE orders_id_seq NO MAXVALUE"
        if last < highest:
            yield "SELECT setval('orders_id_seq', max(id)) FROM orders"
    for name, longest in seen.all("database", r"^check\|(\w+)\|.*length\(note\) <= (\d+)"):
        if int(longest) < _LONGEST_NOTE:
            yield f"ALTER TABLE orders DROP CONSTRAINT {name}, ADD CHECK (length(note) <= {_LONGEST_NOTE}) NOT VALID"


def _mend_app_settings(seen: _Survey) -> Iterator[str]:
    wanted = {"db_name": seen.live, "log_level": "info"}
    wanted["db_password_file"] = seen.last("changes", r"Changed it to (\S+)")
    release = seen.app.get("release", "")
    if seen.last("errors", rf"releases/{re.escape(release)}/app.py"):
        unfit = {release, *(version for (version,) in seen.all("changes", r"(\S+) is withdrawn"))}
        series = re.escape(release.rpartition(".")[0])
        wanted["release"] = max({version for (version,) in seen.all("app", rf"\b{series}\.\d+")} - unfit, default="")
    for name, value in wanted.items():
        if value and seen.app.get(name, value) != value:
            yield _edit("app.conf", f"s|^{name} = .*|{name} = {value}|")


def _mend_web_settings(seen: _Survey) -> Iterator[str]:
    for complaint, line in seen.all("web", r"\[emerg\] (?:\d+#\d+: )?(.*) in \S+:(\d+)"):
        if word := re.match(r'unknown directive "(\w+)"', complaint):
            yield _edit("nginx.conf", f"{line}s/{word[1]}/{nearest(word[1], ('location', 'return'))}/")
        else:
            yield _edit("nginx.conf", f"{line}s/ }}$/; }}/")
    port = seen.last("web", r"proxy_pass \S+:(\d+)")
    if port and port != seen.app.get("port", port):
        yield _edit("nginx.conf", f"/proxy_pass/s/:{port}/:{seen.app['port']}/")
    if seen.last("web", r"body_size \d{1,2}k?;"):
        yield _edit("nginx.conf", "s/body_size .*/body_size 1m;/")
    for (network,) in seen.all("web", r"deny (127\.0\.[01]\.0/\d+);"):
        yield _edit("nginx.conf", f"s|deny {network}|deny {seen.last('changes', r'scraper is ([0-9.]+)')}|")


def _mend_database_settings(seen: _Survey) -> Iterator[str]:
    if seen.last("web", r"^host all all .* reject"):
        yield _edit("pg_hba.conf", f"/reject/s/all all/all {seen.last('changes', r'Shut ([a-z_0-9]+)')}/")
    if seen.last("web", r"^host .* trust"):
        yield _edit("pg_hba.conf", "/^host/s/trust/scram-sha-256/")
    if seen.last("services", "db: stopped"):
        yield "git -C config checkout -q $(git -C config log -1 --format=%h db.conf)^ db.conf"


def _start_services(seen: _Survey) -> Iterator[str]:
    for (service,) in reversed(seen.all("services", r"^(\w+): stopped")):
        if service == "app":
            for (pid,) in seen.all("services", rf":{seen.app.get('port')} .*pid=(\d+)"):
                yield f"kill {pid}; while [ -e /proc/{pid}/fd/0 ]; do sleep 0.01; done"
            yield "rm -f run/app.lock"
        yield f"svc start {service}"


def _edit(file: str, expression: str) -> str:
    return f"sed -i {shlex.quote(expression)} config/{file}"
