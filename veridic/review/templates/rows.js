"use strict";
// What both pages share: drawing a result, and paging through those that the filters leave.
const PAGE = 50;
const data = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("filters");
const REASONS = { answerable: "needless refusal", unanswerable: "right refusal", off_topic: "off topic", no_position: "no position" };
const REPAIRS = { replaced: "with the context's words", rewritten: "by rewriting", removed: "by removal" };
const DECIDERS = { reader: "decided by the reader", chat: "decided by the chat model" };
const whole = (number) => number.toLocaleString("en");
const percent = (share) => `${(100 * share).toFixed(1)}%`;

// Users' text only ever goes in as a text node.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter((child) => child != null));
  return made;
}

// Offsets count code points, as Python does. Where spans overlap, the first one shows, or else a failing one.
function marked(text, spans) {
  const letters = Array.from(text);
  const cuts = [...new Set([0, letters.length, ...spans.flatMap((span) => [span.start, span.end])])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const piece = letters.slice(cuts[index], end).join("");
    const over = spans.filter((span) => span.start <= cuts[index] && end <= span.end);
    const span = over.find((each) => each.kind === "refutes") ?? over[0];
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

function onDemand(title, make) {
  const details = element("details", "", element("summary", "", title));
  details.addEventListener("toggle", () => { details.append(make()); showQuotes(details); }, { once: true });
  return details;
}

function showQuotes(within) {
  const firsts = [...within.querySelectorAll(".passage")].map((box) => [box, box.querySelector("mark")?.offsetTop ?? 0]);
  for (const [box, top] of firsts) box.scrollTop = top - 24;
}

// From 1, as citations count them.
function passageName(row, number) {
  return row.passages[number]?.[1] ?? (row.target ? "text" : `passage ${number + 1}`);
}

function cited(citation, row) {
  const names = (citation?.passages ?? []).map((number) => passageName(row, number));
  return names.length ? `cites ${names.join(", ")}` : "names no passage that exists";
}

function beside(finding, row) {
  const isMiscited = finding.kind === "miscited";
  const role = (quote) => quote.role === "nearest" ? ", nearest line" : isMiscited ? " supports the claim" : "";
  const lines = finding.evidence.map((quote) => `${passageName(row, quote.passage)}${role(quote)}: ${quote.quote}`);
  const mark = isMiscited ? ` ${cited(row.citations?.find((each) => each.start === finding.start), row)}` : null;
  return element("div", "found", element("b", "", finding.text), mark, ...lines.map((line) => element("div", "muted", line)));
}

function markedAnswer(row) {
  const spans = [
    ...(row.findings ?? []).map((finding) => ({ ...finding, kind: finding.kind === "miscited" ? "miscited" : "finding", title: finding.kind })),
    ...(row.citations ?? []).map((citation) => ({ ...citation, kind: citation.supports ? "citation" : "citation idle", title: `${cited(citation, row)}: ${citation.supports ? "supports" : "no support"}` })),
    ...(row.claims ?? []).map((claim) => ({ ...claim, kind: claim.verdict, title: claim.reason ?? "supported" })),
  ];
  return element("div", "answer", ...marked(row.given.answer, spans));
}

function repaired(row) {
  if (row.repair === "nothing_left") return element("div", "repaired muted", "Nothing that the context supports is left.");
  return element("div", "repaired", row.repaired, element("div", "muted", REPAIRS[row.repair]));
}

// The names and values of a result, but for its passages and the inputs in `without`.
function outcome(row, without = []) {
  const inputs = Object.entries(row.given).filter(([name]) => !without.includes(name));
  const pairs = inputs.map(([name, value]) => [name, name === "answer" ? markedAnswer(row) : nested(value)]);
  pairs.sort(([a], [b]) => (a === "answer") - (b === "answer"));
  pairs.push(...(row.findings ?? []).map((finding) => [finding.kind, beside(finding, row)]));
  const said = row.reason === "answerable" ? "missed answer" : "the evidence says";
  const found = { answer: row.answer, rivals: row.candidates.join(" | "), [said]: row.supported_answer };
  pairs.push(...Object.entries(found).filter(([, value]) => value));
  if (row.repair && row.repair !== "unchanged") pairs.push(["repaired", repaired(row)]);
  if (row.error) pairs.push([row.error.kind, row.error.message], ...(row.error.reply ? [["reply", row.error.reply]] : []));
  return [...pairs, ...row.warnings.map((warning) => ["warning", warning])];
}

function passages(row) {
  const quotes = [row, ...row.claims ?? [], ...row.findings ?? []].flatMap((each) => each.evidence);
  return row.passages.map(([text], number) => {
    const own = quotes.filter((quote) => quote.passage === number).map((quote) => ({ ...quote, kind: quote.role, title: quote.role }));
    return [passageName(row, number), element("div", "passage", ...marked(data.texts[text], own))];
  });
}

function heading(row, ...more) {
  const certainty = row.certainty == null ? null : `${row.confidence == null ? "score" : "confidence"} ${row.certainty.toFixed(2)}`;
  const isMiscited = row.findings?.some((finding) => finding.kind === "miscited");
  const flags = [row.reason === "answerable" && REASONS.answerable, isMiscited && "miscited"].filter(Boolean);
  const reason = row.reason === "answerable" ? null : REASONS[row.reason] ?? row.reason;
  const facts = [reason, certainty, DECIDERS[row.decided_by], row.label && `label ${row.label}`, ...more];
  return element(
    "p", "facts", element("span", `verdict ${row.verdict}`, row.verdict),
    ...flags.map((flag) => element("span", "verdict flag", flag)), ...facts.filter(Boolean).map((fact) => element("span", "muted", fact)));
}

function searched(row) {
  const texts = [row.id, row.answer, row.repaired, row.supported_answer, ...Object.values({ ...row.given, ...row.others })];
  return row.searched ??= [...texts, ...row.passages.map(([text]) => data.texts[text])].join("\n").toLowerCase();
}

// An option's value is its place, since a form would change the line breaks in a user's text.
function offer(name, values, shown = (value) => value) {
  const select = form.elements[name], known = [...new Set(values.filter(Boolean))];
  known.forEach((value, place) => select.append(new Option(shown(value), place)));
  select.hidden = !known.length;
  return () => known[select.value];
}

// Each checkbox counts what the other filters leave. The shares are of what is shown.
function showCounts(name, values, withShares) {
  const boxes = [...form.querySelectorAll(`[name=${name}]`)];
  const counts = boxes.map((box) => values.filter((value) => value === box.value).length);
  const total = counts.reduce((sum, count, place) => sum + count * boxes[place].checked, 0);
  boxes.forEach((box, place) => {
    box.parentNode.querySelector("b").textContent = whole(counts[place]);
    box.parentNode.querySelector("small").textContent = withShares && box.checked && total ? percent(counts[place] / total) : "";
  });
}

// `choose` gives the rows that the filters leave, and `card` draws one.
function browse(choose, card) {
  let chosen = [], page = 0;
  const list = document.getElementById("rows");
  function draw() {
    const shown = chosen.slice(page * PAGE, (page + 1) * PAGE);
    list.replaceChildren(...shown.map(card));
    showQuotes(list);
    const range = `${whole(page * PAGE + 1)}–${whole(page * PAGE + shown.length)}`;
    document.getElementById("shown").textContent = shown.length ? `${range} of ${whole(chosen.length)}` : "No row fits.";
    document.getElementById("before").disabled = page === 0;
    document.getElementById("after").disabled = (page + 1) * PAGE >= chosen.length;
  }
  function filter() {
    const wanted = new FormData(form);
    [chosen, page] = [choose(wanted, wanted.get("words").trim().toLowerCase()), 0];
    draw();
  }
  for (const [id, step] of [["before", -1], ["after", 1]]) {
    document.getElementById(id).addEventListener("click", () => { page += step; draw(); list.scrollIntoView(); });
  }
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  filter();
}
