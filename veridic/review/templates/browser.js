const traits = (row) => [row.reason, ...(row.findings ?? []).map((finding) => finding.kind)];
const pickers = [
  [offer("reason", data.rows.flatMap(traits).sort(), (reason) => REASONS[reason] ?? reason), traits],
  [offer("target", data.groups.map(([target]) => target)), (row) => [row.target]],
  [offer("group", data.groups.map(([, group]) => group)), (row) => [row.group]],
  [offer("repair", data.rows.map((row) => row.repair).sort(), (repair) => repair.replace("_", " ")), (row) => [row.repair]],
  [offer("decided_by", data.rows.map((row) => row.decided_by).sort(), (who) => DECIDERS[who]), (row) => [row.decided_by]],
];

function card(row) {
  const { method, scores, claims, citations, steps, usage } = row;
  return element(
    "article", "", heading(row, row.group, `id ${row.id}`), listed([...outcome(row), ...passages(row)]),
    Object.keys(row.others).length ? onDemand("Other columns", () => nested(row.others)) : null,
    onDemand("Trace", () => nested({ method, scores, claims, ...citations && { citations }, steps, usage })),
  );
}

function choose(wanted, words) {
  const picked = pickers.map(([value, held]) => [value(), held]).filter(([value]) => value), verdicts = wanted.getAll("verdict");
  const isDiffering = wanted.has("differing");
  const left = data.rows.filter((row) =>
    picked.every(([value, held]) => held(row).includes(value))
    && (!isDiffering || (row.label && row.label !== row.verdict))
    && (!words || searched(row).includes(words)));
  const chosen = left.filter((row) => verdicts.includes(row.verdict));
  showCounts("verdict", left.map((row) => row.verdict), new Set(left.map((row) => row.target).filter(Boolean)).size < 2);
  drawShares(chosen);
  const sureness = (row) => row.error ? -1 : row.certainty ?? 2;
  return wanted.get("order") === "doubt" ? chosen.sort((a, b) => sureness(a) - sureness(b)) : chosen;
}

document.getElementById("differing").hidden = !data.rows.some((row) => row.label);
browse(choose, card);
