// The views of attempts, and the addresses of all views. Text only ever enters the page as text nodes.
"use strict";

const $ = id => document.getElementById(id);
const { rows, branches, trials, meanings, names, perPart } = JSON.parse($("index").textContent);
const places = new Map(rows.map((row, place) => [row.id, place]));
const parsed = new Promise(done => addEventListener("DOMContentLoaded", done));
const CONTROL = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const PAGE = 100;
const TITLE = document.title;

// Reading. Attempts lie at the end of the file in compressed parts, and are unpacked when needed.

async function unpack(part) {
  await parsed;
  const packed = atob($(`part-${part}`).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

async function read(row) {
  const place = places.get(row.id);
  return (await unpack(Math.floor(place / perPart)))[place % perPart];
}

const classOf = label => (label.startsWith("c-") ? "C" : label);

function mentions(value, search) {
  if (typeof value === "string") return value.toLowerCase().includes(search);
  return typeof value === "object" && Object.values(value).some(each => mentions(each, search));
}

function matches(row, { label, question, grade, side, experiment }) {
  return (
    (!label || Object.keys(row.labels).some(name => label === name || label === classOf(name))) &&
    (!question || question === row.question) &&
    (!grade || grade === row.grade) &&
    (!side || side === row.side) &&
    (!experiment || Object.hasOwn(row.pairs, experiment))
  );
}

const searched = { search: "", hits: new Map() };

/** The rows that meet a filter. It gives up once `stale` says that the reader has moved on. */
async function find(wanted, stale) {
  const found = rows.filter(row => matches(row, wanted));
  const search = wanted.search?.toLowerCase();
  if (!search) return found;
  if (searched.search !== search) Object.assign(searched, { search, hits: new Map() });
  const { hits } = searched;
  for (const row of found) {
    if (stale()) return [];
    if (hits.has(row.id)) continue;
    const part = Math.floor(places.get(row.id) / perPart);
    (await unpack(part)).forEach((each, at) => hits.set(rows[part * perPart + at].id, mentions(each, search)));
  }
  return found.filter(row => hits.get(row.id));
}

// Small parts.

const spelt = character => {
  const code = character.charCodeAt(0).toString(16);
  return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
};
const plain = text => String(text).replaceAll("\r\n", "\n").replace(CONTROL, spelt);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const money = cost => (cost === null ? "price unknown" : `$${cost.toFixed(cost && cost < 0.1 ? 4 : 2)}`);

/** An element, as in h("p.soft", "text"). Children that are empty are left out. */
function h(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const child of children.flat(3).filter(Boolean)) element.append(child instanceof Node ? child : plain(child));
  return element;
}

function address(view, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#${view}${given && "?"}${given}`;
}

const link = (view, query, ...children) => Object.assign(h("a", ...children), { href: address(view, query) });
const pill = word => h(`span.pill.${word}`, word);
const prose = text => text.split(/`([^`\n]+)`/).map((piece, at) => (at % 2 ? h("code", piece) : piece));
const spaced = (items, between = " ") => items.filter(Boolean).flatMap((item, at) => (at ? [between, item] : [item]));
const named = name => (Object.hasOwn(names, name) ? names[name] : name);
const fold = (kind, title, ...children) => h(`details.${kind}`, h("summary", title), ...children);

function label(name, number) {
  const chip = h(`span.label.class-${classOf(name)}`, named(name), number > 1 && ` ×${number}`);
  chip.title = Object.hasOwn(meanings, name) ? `${name}: ${meanings[name]}` : "";
  return $(`label-${name}`) ? link(`label-${name}`, {}, chip) : link("attempts", { label: name }, chip);
}

/** With `other`, the output of the same command on the other side, the lines that it lacks are marked. */
function output(text, other) {
  if (!text) return h("pre", h("span.line.gap", "no output"));
  const known = new Set(other?.split("\n"));
  const lines = other === undefined ? [text.trimEnd()] : text.trimEnd().split("\n");
  const isNew = line => other !== undefined && !known.has(line);
  const shown = lines.map(line => h(isNew(line) ? "span.line.new" : "span.line", line || " "));
  return Object.assign(h("pre.output", shown), { tabIndex: 0 });
}

function markAll(root, search) {
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const pattern = new RegExp(`(${search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
  const nodes = [];
  while (texts.nextNode()) if (pattern.test(texts.currentNode.data)) nodes.push(texts.currentNode);
  for (const node of nodes) {
    node.replaceWith(h("span", node.data.split(pattern).map((piece, at) => (at % 2 ? h("mark", piece) : piece))));
  }
}

// An attempt.

function showCall(call, row, typed) {
  const streams = ["stdin", "stdout", "stderr"].filter(name => call[name]);
  const fine = ["clean", "unchecked"].includes(call.label);
  const correction = `tooltrial label attempt-${row.id} ${call.number} ${fine ? "c-unknown" : "clean"}`;
  const shown = h(
    "div.judged",
    h("p", spaced([
      label(call.label),
      link(`attempt-${row.id}`, { call: call.number }, `call ${call.number}`),
      !fine && Object.hasOwn(meanings, call.label) && h("span.soft", meanings[call.label]),
      call.line !== typed && h("code", call.line),
      call.line !== typed && call.exit && h("span.soft", `exit code ${call.exit}`),
    ])),
    call.evidence && h("p", prose(call.evidence)),
    call.witness && h("p.witness", h("b", "Proof "), prose(call.witness)),
    call.notes?.map(note => h("p.soft", prose(note))),
    h("p.action", fine ? "If it misled (or with another label): " : "If it was fine: ", h("code.command", correction)),
    call.checks && fold("probes", "How it was checked", h("ul", call.checks.map(each => h("li", prose(each))))),
    streams.map(name => fold("probes", `This call's ${name}`, h("div.terminal", output(call[name])))),
  );
  shown.dataset.call = call.number;
  return shown;
}

function showTurn(turn, row, others) {
  const other = others?.find(each => each.command === turn.command);
  return h(
    "div.turn",
    turn.given && h("p.thought", "This call was made for the agent, which took over after it."),
    turn.thought && h("p.thought", turn.thought),
    h(
      "div.terminal",
      h("pre.typed", turn.command),
      output(turn.output, other && (other.output ?? "")),
      turn.exit && h("pre", h("span.line.gap", `exit code ${turn.exit}`)),
    ),
    turn.calls?.map(call => showCall(call, row, turn.command)),
  );
}

function showEnd(attempt, row) {
  const spent = [count(row.steps, "step"), count(row.tokens, "token"), money(row.cost), `${attempt.seconds ?? 0} s`];
  return h(
    "div.answer",
    attempt.final && h("p.final", attempt.final),
    attempt.ending && h("p.bad", attempt.ending),
    h("p", attempt.answer ? ["The agent answered “", h("b", attempt.answer), "”. "] : "The agent gave no answer. ", "Graded: ", pill(row.grade)),
    attempt.grading && h("p.soft", prose(attempt.grading)),
    h("p.soft.spent", spent.join(", ")),
  );
}

const showQuestion = attempt => h("p.question", attempt.question ?? "This question has left the bank.");
const titleOf = id => (id === "merge" ? "The merge" : `Experiment ${id}: ${branches[id]}`);
const pairLinks = row =>
  Object.entries(trials).flatMap(([id, pairs]) =>
    Object.keys(pairs).filter(number => pairs[number].includes(row.id)).map(number => link(`pair-${id}-${number}`, {}, `${titleOf(id)}, pair ${number}`)),
  );
const step = (rel, view, query) => Object.assign(link(view, query, rel === "next" ? "Next" : "Previous"), { rel });
const missing = what => [
  h("h2", `${what} is not in this report`),
  h("p.lead", "It is sealed, unfinished or newer than the report. ", link("attempts", {}, "See all attempts.")),
];

async function attemptView([id], { call, ...wanted }, stale) {
  const row = rows[places.get(Number(id))];
  if (!row) return missing(`Attempt ${id}`);
  const attempt = await read(row);
  const found = await find(wanted, stale);
  const at = found.indexOf(row);
  const to = (other, rel) => other && step(rel, `attempt-${other.id}`, wanted);
  const around = at >= 0 && h("span", spaced([to(found[at - 1], "prev"), `${at + 1} of ${found.length}`, to(found[at + 1], "next")], " · "));
  const steps = h("nav.steps", link("attempts", wanted, "Attempts"), around);
  const facts = [
    link("attempts", { question: row.question }, row.question),
    `${named(row.side)}${["baseline", "pair"].includes(row.purpose) ? "" : ` (${row.purpose})`}`,
    attempt.commit && h("code", attempt.commit),
    `agent ${row.agent}`,
    ...pairLinks(row),
  ];
  const body = h("div.card.attempt", showQuestion(attempt), attempt.turns?.map(turn => showTurn(turn, row)), showEnd(attempt, row));
  if (wanted.search) markAll(body, wanted.search);
  body.querySelector(`[data-call="${Number(call)}"]`)?.closest(".turn").classList.add("chosen");
  return [steps, h("h2", `Attempt ${id} `, pill(row.grade)), h("p.facts", facts.filter(Boolean).map(fact => h("span", fact))), body];
}

// A pair: the two attempts side by side, from where they part.

async function pairView([id, number]) {
  const pair = Number(number);
  const pairs = trials[id] ?? {};
  const [before, after, outcome, why] = pairs[pair] ?? [];
  const both = [before, after].map(each => rows[places.get(each)]);
  if (!both.every(Boolean)) return missing(`Pair ${pair}`);
  const attempts = await Promise.all(both.map(read));
  const turns = attempts.map(attempt => attempt.turns ?? []);
  const seen = turn => JSON.stringify([turn.command, turn.output, turn.exit, turn.calls?.map(call => call.label)]);
  let same = 0;
  while (turns.every(side => side[same]) && seen(turns[0][same]) === seen(turns[1][same])) same++;
  const side = (name, at) =>
    h(
      "div.side",
      h("h4", `${name} `, link(`attempt-${both[at].id}`, {}, `attempt ${both[at].id}`)),
      turns[at].slice(same).map(turn => showTurn(turn, both[at], turns[1 - at])),
      showEnd(attempts[at], both[at]),
    );
  const to = (other, rel) => places.has(pairs[other]?.[0]) && step(rel, `pair-${id}-${other}`);
  const back = link(id === "merge" ? "merge-pairs-list" : `experiment-${id}-pairs`, {}, titleOf(id));
  return [
    h("nav.steps", back, h("span", spaced([to(pair - 1, "prev"), to(pair + 1, "next")], " · "))),
    h("h2", `Pair ${pair}: ${outcome}`),
    h("p.lead", `${why} Below, lines that only one side saw are marked.`),
    h(
      "div.card.attempt",
      showQuestion(attempts[0]),
      same && fold("shared", `Both begin with the same ${count(same, "command")}`, turns[0].slice(0, same).map(turn => showTurn(turn, both[0]))),
      h("div.sides", ["Before", "After"].map(side)),
    ),
  ];
}

// The list.

async function listView(_, { page, ...wanted }, stale) {
  for (const box of $("filters").elements) if (box.value !== (wanted[box.name] ?? "")) box.value = wanted[box.name] ?? "";
  if (wanted.search) $("view").replaceChildren(h("p.soft", "Searching…"));
  const found = await find(wanted, stale);
  const pages = Math.ceil(found.length / PAGE);
  const at = Math.max(1, Math.min(parseInt(page) || 1, pages));
  const to = (other, rel) => other >= 1 && other <= pages && step(rel, "attempts", { ...wanted, page: other });
  const steps = () =>
    h(
      "nav.steps",
      h("span.found", `${found.length.toLocaleString("en")} of ${count(rows.length, "attempt")}`),
      pages > 1 && h("span", spaced([to(at - 1, "prev"), `page ${at} of ${pages}`, to(at + 1, "next")], " · ")),
    );
  const line = row =>
    h(
      "li",
      link(`attempt-${row.id}`, wanted, h("b", row.id), " ", row.question),
      h("span.soft", named(row.side)),
      h("span", pill(row.grade)),
      h("span", spaced(Object.entries(row.labels).map(([name, number]) => label(name, number)))),
      h("span.soft", `${count(row.steps, "step")}, ${row.cost ? money(row.cost) : count(row.tokens, "token")}`),
    );
  const listed = h("ul.card.listed", found.slice((at - 1) * PAGE, at * PAGE).map(line));
  return [steps(), found.length ? listed : h("p", "No attempt matches. ", link("attempts", {}, "Clear the filters.")), pages > 1 && steps()];
}

// Addresses.

const VIEWS = [[/^attempts$/, listView], [/^attempt-(\d+)$/, attemptView], [/^pair-(\d+|merge)-(\d+)$/, pairView]];
let visits = 0;
let stepped = ""; // "next" or "prev", if such a link led here

function reveal(element) {
  for (let each = element; each; each = each.parentElement.closest("details")) if (each.matches("details")) each.open = true;
  element.scrollIntoView();
}

const linksTo = hash => [...document.querySelectorAll("main a")].filter(each => each.hash === hash && each.offsetParent);

/** The reader is put back at the link that they left by, which is surer than a distance from the top. */
function arrive(target, page) {
  const { hash, nth, offset, top } = history.state ?? {};
  const left = linksTo(hash)[nth];
  if (target && !left) reveal(target);
  if (left) scrollBy(0, left.getBoundingClientRect().top - offset);
  else if (history.state || !target || target === page) scrollTo(0, top ?? 0);
  if ($("filters").contains(document.activeElement) && !$("finder").hidden) return;
  const heading = target && target !== page ? (target.querySelector("summary") ?? target) : page.querySelector("h1, h2");
  const focused = left ?? page.querySelector(`a[rel="${stepped}"]`) ?? heading;
  if (!focused.matches("a, summary")) focused.tabIndex = -1;
  focused.focus({ preventScroll: true });
}

async function route() {
  const visit = ++visits;
  const stale = () => visit !== visits;
  const [name] = location.hash.slice(1).split("?");
  const [pattern, view] = VIEWS.find(([pattern]) => pattern.test(name)) ?? [];
  const page = view ? $("explorer") : ($(name)?.closest("#overview > section") ?? $("advice"));
  for (const each of $("overview").children) each.classList.toggle("away", each !== page);
  for (const each of document.querySelectorAll("header nav a")) each.ariaCurrent = each.hash === (view ? "#attempts" : `#${page.id}`) ? "page" : null;
  $("explorer").hidden = !view;
  $("finder").hidden = view !== listView;
  document.title = view ? `${name.replaceAll("-", " ")}: ${TITLE}` : TITLE;
  if (view) {
    $("view").setAttribute("aria-busy", "true");
    const query = Object.fromEntries(new URLSearchParams(location.hash.slice(name.length + 1)));
    const shown = await view(name.match(pattern).slice(1), query, stale);
    if (stale()) return;
    $("view").replaceChildren(h("div", shown));
  }
  $("view").setAttribute("aria-busy", "false");
  arrive(view ? $("view").querySelector(".chosen, mark") : $(name), view && view !== listView ? $("view") : page);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("click", ({ target }) => {
  const opened = target.closest("details[id]:not([open]) > summary")?.parentElement;
  const clicked = target.closest("a");
  stepped = clicked?.rel ?? "";
  if (clicked?.hash === location.hash) {
    history.replaceState(null, "");
    route();
  } else if (clicked) {
    const { hash } = clicked;
    history.replaceState({ hash, nth: linksTo(hash).indexOf(clicked), offset: clicked.getBoundingClientRect().top, top: scrollY }, "");
  } else if (opened) history.replaceState(null, "", `#${opened.id}`);
});
$("filters").addEventListener("submit", event => event.preventDefault());
$("filters").addEventListener("input", () => {
  history.replaceState(null, "", address("attempts", Object.fromEntries(new FormData($("filters")))));
  route();
});
route();
