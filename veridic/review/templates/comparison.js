const CHANGES = [...form.querySelectorAll("[name=change]")].map((box) => box.value);
const latest = (pair) => pair.sides[1] ?? pair.sides[0];
const pickers = ["target", "group"].map((name) => [offer(name, data.rows.map((pair) => latest(pair)[name]).sort()), name]);

function side(row, title, shared) {
  const box = (...children) => element("div", "side", element("h5", "", title), ...children);
  if (!row) return box(element("p", "muted", "This run has no such row."));
  const pairs = outcome(row, shared), quoted = passages(row);
  if (row.target) return box(heading(row, `id ${row.id}`), listed([...pairs, ...quoted]));
  return box(heading(row, `id ${row.id}`), listed(pairs), quoted.length ? onDemand("Context", () => listed(quoted)) : null);
}

function card(pair) {
  const row = latest(pair), [before, after] = pair.sides;
  const shared = ["question", "target"].filter((name) => row.given[name] && pair.sides.every((each) => !each || each.given[name] === row.given[name]));
  const contexts = pair.sides.map((each) => each?.passages.map(([text]) => text).join());
  const isOtherContext = before && after && !row.target && pair.change !== "error" && contexts[0] !== contexts[1];
  const facts = [row.group, isOtherContext && "the contexts differ"].filter(Boolean);
  return element(
    "article", "",
    element(
      "p", "facts", element("span", `verdict ${pair.change}`, pair.change), ...shared.map((name) => element("b", "text", row.given[name])),
      ...facts.map((fact) => element("span", "muted", fact))),
    element("div", "sides", side(before, "Before", shared), side(after, "After", shared)),
  );
}

function choose(wanted, words) {
  const changes = wanted.getAll("change");
  const left = data.rows.filter((pair) =>
    pickers.every(([value, name]) => !value() || latest(pair)[name] === value())
    && (!words || pair.sides.some((row) => row && searched(row).includes(words))));
  showCounts("change", left.map((pair) => pair.change), false);
  return left.filter((pair) => changes.includes(pair.change)).sort((a, b) => CHANGES.indexOf(a.change) - CHANGES.indexOf(b.change));
}

browse(choose, card);
