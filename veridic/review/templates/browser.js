"use strict";
const PAGE = 50;
const { rows, texts } = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("filters");
let chosen = [], page = 0;

// Users' text only ever goes in as a text node.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter((child) => child != null));
  return made;
}

// Offsets count code points, as Python does. Where spans overlap, a failing one shows.
function marked(text, spans) {
  const letters = Array.from(text);
  const cuts = [...new Set([0, letters.length, ...spans.flatMap((span) => [span.start, span.end])])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const piece = letters.slice(cuts[index], end).join("");
    const over = spans.filter((span) => span.start <= cuts[index] && end <= span.end);
    const span = over.find((each) => ["finding", "incorrect", "refutes"].includes(each.kind)) ?? over[0];
    return span ? Object.assign(element("mark", span.kind, piece), { title: span.title }) : piece;
  });
}

function listed(pairs) {
  return element("dl", "", ...pairs.flatMap(([name, value]) => [element("dt", "", name), element("dd", "text", value)]));
}

function nested(value) {
  if (Array.isArray(value)) return element("ol", "", ...value.map((each) => element("li", "", nested(each))));
  if (value === null || typeof value !== "object") return String(value ?? "");
  return listed(Object.entries(value).map(([name, each]) => [name, nested(each)]));
}

function onDemand(title, value) {
  const details = element("details", "", element("summary", "", title));
  details.addEventListener("toggle", () => details.append(nested(value)), { once: true });
  return details;
}

function beside(finding, row) {
  const lines = finding.evidence.map((quote) => element(
    "div", "muted", `${row.passages[quote.passage]?.[1] ?? `passage ${quote.passage}`}${quote.role === "nearest" ? ", nearest line" : ""}: ${quote.quote}`));
  return element("div", "found", element("b", "", finding.text), ...lines);
}

function card(row) {
  const claims = (row.claims ?? []).map((claim) => ({ ...claim, kind: claim.verdict, title: claim.reason ?? "supported" }));
  const findings = (row.findings ?? []).map((finding) => ({ ...finding, kind: "finding", title: finding.kind }));
  const quotes = [...row.evidence, ...claims.flatMap((claim) => claim.evidence)];
  const pairs = Object.entries(row.given).map(([name, value]) =>
    [name, name === "answer" ? element("div", "answer", ...marked(value, [...findings, ...claims])) : nested(value)]);
  pairs.push(...findings.map((finding) => [finding.title, beside(finding, row)]));
  const found = { answer: row.answer, rivals: row.candidates.join(" | "), "the evidence says": row.supported_answer };
  pairs.push(...Object.entries(found).filter(([, value]) => value));
  row.passages.forEach(([text, source], number) => {
    const own = quotes.filter((quote) => quote.passage === number).map((quote) => ({ ...quote, kind: quote.role, title: quote.role }));
    pairs.push([source ?? (row.target ? "text" : `passage ${number}`), element("div", "passage", ...marked(texts[text], own))]);
  });
  if (row.error) pairs.push([row.error.kind, row.error.message], ...(row.error.reply ? [["reply", row.error.reply]] : []));
  pairs.push(...row.warnings.map((warning) => ["warning", warning]));
  const certainty = row.certainty == null ? null : `${row.confidence == null ? "score" : "confidence"} ${row.certainty.toFixed(2)}`;
  const facts = [row.reason, certainty, row.label && `label ${row.label}`, `id ${row.id}`];
  return element(
    "article", "",
    element("p", "", element("span", `verdict ${row.verdict}`, row.verdict), ...facts.filter(Boolean).map((fact) => element("span", "muted", fact))),
    listed(pairs),
    Object.keys(row.others).length ? onDemand("Other columns", row.others) : null,
    onDemand("Trace", { method: row.method, scores: row.scores, claims: row.claims, steps: row.steps, usage: row.usage }),
  );
}

function draw() {
  const shown = chosen.slice(page * PAGE, (page + 1) * PAGE);
  document.getElementById("rows").replaceChildren(...shown.map(card));
  const firsts = [...document.querySelectorAll(".passage")].map((box) => [box, box.querySelector("mark")?.offsetTop ?? 0]);
  for (const [box, top] of firsts) box.scrollTop = top - 24;
  const range = `${(page * PAGE + 1).toLocaleString("en")}–${(page * PAGE + shown.length).toLocaleString("en")}`;
  document.getElementById("shown").textContent = shown.length ? `${range} of ${chosen.length.toLocaleString("en")}` : "No row fits.";
  document.getElementById("before").disabled = page === 0;
  document.getElementById("after").disabled = (page + 1) * PAGE >= chosen.length;
}

function choose() {
  const wanted = new FormData(form), verdicts = wanted.getAll("verdict"), words = wanted.get("words").trim().toLowerCase();
  const searched = (row) => row.searched ??=
    [row.id, row.answer, ...Object.values({ ...row.given, ...row.others }), ...row.passages.map(([text]) => texts[text])].join("\n").toLowerCase();
  chosen = rows.filter((row) =>
    verdicts.includes(row.verdict)
    && ["reason", "target"].every((name) => !wanted.get(name) || row[name] === wanted.get(name))
    && (!wanted.get("differing") || (row.label && row.label !== row.verdict))
    && (!words || searched(row).includes(words)));
  const sureness = (row) => row.error ? -1 : row.certainty ?? 2;
  if (wanted.get("order") === "doubt") chosen.sort((a, b) => sureness(a) - sureness(b));
  page = 0;
  draw();
}

for (const name of ["reason", "target"]) {
  const values = [...new Set(rows.map((row) => row[name]).filter(Boolean))].sort();
  for (const value of values) form.elements[name].append(new Option(value, value));
  form.elements[name].hidden = !values.length;
}
document.getElementById("differing").hidden = !rows.some((row) => row.label);
for (const [id, step] of [["before", -1], ["after", 1]]) {
  document.getElementById(id).addEventListener("click", () => { page += step; draw(); form.scrollIntoView(); });
}
form.addEventListener("input", choose);
form.addEventListener("submit", (event) => event.preventDefault());
choose();
