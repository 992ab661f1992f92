"""The page's style sheet. It is Python because a shipped module gets no other kind of file."""

STYLE = """
:root {
  color-scheme: light dark;
  --page: #f3f5f8; --card: #fff; --text: #1b2330; --quiet: #566173; --line: #d9dee6; --link: #0a58ca;
  --good: #11632f; --good-back: #dff4e5; --warn: #774b00; --warn-back: #fff1cf;
  --bad: #ab1520; --bad-back: #fde7e8; --plain: #4a5565; --plain-back: #eaedf2;
  --idle: #2f9e63; --busy: #2a5cb8; --reserved: #8a5cd0; --drained: #c98200; --down: #d1242f; --off: #7c8696;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #0f131a; --card: #181e28; --text: #e5e9f0; --quiet: #9ca8ba; --line: #303948; --link: #7db4ff;
    --good: #7ee2a0; --good-back: #14321f; --warn: #f7cb6b; --warn-back: #382a0c;
    --bad: #ffa0a3; --bad-back: #42171b; --plain: #b6c0cf; --plain-back: #272f3d;
    --idle: #4cc785; --busy: #4479dc; --reserved: #b08cf0; --drained: #eeb03c; --down: #ff5d62; --off: #7c8696;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 72rem; margin: 0 auto; padding: 1.5rem 1rem 3rem; background: var(--page); color: var(--text);
  font: 0.9375rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere;
}
h1 { margin: 0 0 1rem; font-size: 1.6rem; line-height: 1.25; }
h2 { margin: 0; font-size: 1.3rem; scroll-margin-top: 2rem; }
h3 { margin: 1.5rem 0 0.5rem; font-size: 1rem; }
h4 { margin: 0 0 0.25rem; font-size: 0.875rem; }
p, ul { margin: 0; padding: 0; }
ul { list-style: none; }
a { color: var(--link); }
code { font: 0.85em ui-monospace, monospace; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
.quiet, dt, thead th { color: var(--quiet); font-weight: 400; }
.unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
.card {
  margin-bottom: 1rem; padding: 1.25rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card);
}
nav.card { padding-block: 0.5rem; }
.good { --tone: var(--good); --back: var(--good-back); }
.warn { --tone: var(--warn); --back: var(--warn-back); }
.bad { --tone: var(--bad); --back: var(--bad-back); }
.plain { --tone: var(--plain); --back: var(--plain-back); }
.badge {
  display: inline-block; padding: 0.05rem 0.6rem; border-radius: 1rem; background: var(--back); color: var(--tone);
  font-size: 0.8125rem; font-weight: 600; white-space: nowrap; vertical-align: 0.08em;
}
dl { display: flex; flex-wrap: wrap; gap: 0.5rem 2rem; margin: 0.75rem 0 0; }
dl + ul { margin-top: 0.75rem; }
dt { font-size: 0.8125rem; }
dd { margin: 0; }
.links { display: flex; gap: 1rem; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 0.45rem 1rem 0.45rem 0; text-align: left; vertical-align: baseline; }
th, td { min-width: 7rem; }
thead th { font-size: 0.8125rem; }
tbody th { font-weight: 600; }
tbody th span { font-weight: 400; }
tbody tr { border-top: 1px solid var(--line); }
summary { padding: 0.4rem 0; cursor: pointer; }
.problems li { margin-bottom: 0.6rem; padding: 0.2rem 0 0.2rem 0.9rem; border-left: 4px solid var(--tone); }
.top { display: flex; flex-wrap: wrap; gap: 0.1rem 0.7rem; align-items: baseline; }
.cause { margin-top: 0.2rem; white-space: pre-line; }
.fix { color: var(--quiet); }
.legend { display: flex; flex-wrap: wrap; gap: 0.2rem 1.2rem; margin: 0.25rem 0 0.6rem; font-size: 0.875rem; }
.group { display: inline-block; max-width: 100%; margin: 0 2rem 0.75rem 0; vertical-align: top; }
.map, .bar, .bar span { display: flex; flex-wrap: wrap; gap: 3px; }
i {
  --size: 0.8rem; display: inline-block; width: var(--size); height: var(--size); border-radius: 2px;
  print-color-adjust: exact; forced-color-adjust: none;
}
.legend i, td i { margin-right: 0.4rem; vertical-align: -0.1em; }
.map i { --size: 1.25rem; }
.dense { gap: 2px; }
.dense i { --size: 9px; }
/* Shape tells the states apart as well as colour. */
i.idle { background: var(--idle); opacity: 0.8; }
i.busy { background: var(--busy); border-radius: 50%; }
i.reserved { border: 3px solid var(--reserved); border-radius: 50%; }
i.drained { border: 1px solid var(--drained); background: linear-gradient(135deg, var(--drained) 50%, transparent 0); }
i.down {
  background: var(--down);
  clip-path: polygon(0 22%, 22% 0, 50% 28%, 78% 0, 100% 22%, 72% 50%, 100% 78%, 78% 100%, 50% 72%, 22% 100%, 0 78%,
    28% 50%);
}
i.missing { border: 2px dashed var(--down); }
i.off { border: 1px solid var(--off); }
i.spare { border: 2px solid var(--idle); }
.blocks {
  display: grid; grid-template-columns: repeat(auto-fill, minmax(min(19rem, 100%), 1fr)); gap: 0.6rem 1.5rem;
  font-size: 0.875rem;
}
.bar { gap: 3px 8px; margin-top: 0.15rem; }
.bar span { gap: 2px; }
@media (max-width: 52rem) {
  body { padding: 1rem 0.5rem; }
  h1 { font-size: 1.3rem; }
  .card { padding: 0.9rem; }
  .dense { gap: 1px; }
  .dense i { --size: 7px; }
  thead { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
  table, thead, tbody, tr, th, td { display: block; }
  tr { padding: 0.5rem 0; }
  nav tbody tr:first-child { border-top: 0; }
  th, td { padding: 0.05rem 0; }
  td { position: relative; padding-left: 6rem; }
  td:empty { display: none; }
  td::before { content: attr(data-title); position: absolute; left: 0; color: var(--quiet); }
}
"""
