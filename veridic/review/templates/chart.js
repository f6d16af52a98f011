// The shares of the rows that the filters leave: a tile for each measure, and a stacked bar for each target and group.
const FIRST_BARS = 12;
const logFactorials = [0];
for (let n = 1; n <= data.rows.length; n++) logFactorials.push(logFactorials[n - 1] + Math.log(n));

// The low end of Clopper and Pearson's 95% interval: the rate at which `hits` or more have a chance of 2.5%.
function lowEnd(hits, total) {
  let [low, high] = [0, hits / total];
  for (let step = 0; hits && step < 24; step++) {
    const rate = (low + high) / 2, ways = logFactorials[total] - logFactorials[hits] - logFactorials[total - hits];
    let term = Math.exp(ways + hits * Math.log(rate) + (total - hits) * Math.log1p(-rate)), tail = 0;
    for (let k = hits; term > 1e-12; term *= (total - k) / ++k * rate / (1 - rate)) tail += term;
    [low, high] = tail < 0.025 ? [rate, high] : [low, rate];
  }
  return low;
}

function interval(hits, total) {
  return `${(100 * lowEnd(hits, total)).toFixed(1)}–${(100 - 100 * lowEnd(total - hits, total)).toFixed(1)}`;
}

// Claims of one reply stand and fall together, so that interval would be too narrow for a share of claims.
function tile([name, title, among], rows) {
  const counts = rows.map((row) => row.counts[name]).filter(Boolean);
  const [hits, total] = [0, 1].map((side) => counts.reduce((sum, each) => sum + each[side], 0));
  const ends = total && total === counts.length ? element("small", "ends", `(${interval(hits, total)})`) : null;
  const made = element(
    "div", "tile", element("span", "", title), element("div", "", element("b", "", total ? percent(hits / total) : "–"), " ", ends),
    element("small", "", `${whole(hits)} of ${whole(total)} ${among}`));
  return Object.assign(made, { id: name });
}

function bar([[target, group], rows], hasTargets) {
  const counts = data.verdicts.map((verdict) => [verdict, rows.filter((row) => row.verdict === verdict).length]).filter(([, count]) => count);
  const pieces = counts.map(([verdict, count]) => {
    const piece = Object.assign(element("i", verdict), { title: `${verdict}: ${whole(count)} of ${whole(rows.length)}` });
    piece.style.flexGrow = count;
    return piece;
  });
  const legend = counts.map(([verdict, count]) => element(
    "span", "", element("i", verdict), `${verdict} `, element("b", "", percent(count / rows.length)), ` (${interval(count, rows.length)})`));
  const name = element("span", "text", group ?? target ?? (hasTargets ? "(no target)" : "All results"));
  return element(
    "div", group ? "line group" : "line", element("div", "name", name, " ", element("small", "", whole(rows.length))),
    element("div", "", element("div", "stack", ...pieces), element("div", "legend", ...legend)));
}

function drawShares(rows) {
  document.getElementById("tiles").replaceChildren(...data.measures.map((measure) => tile(measure, rows)));
  const members = new Map(data.groups.map((group) => [JSON.stringify(group), [group, []]]));
  for (const row of rows) {
    for (const group of new Set([null, row.group])) members.get(JSON.stringify([row.target ?? null, group]))[1].push(row);
  }
  const lines = [...members.values()].filter(([, own]) => own.length), hasTargets = data.groups.some(([target]) => target);
  const drawn = (some) => some.reduce((box, line) => (box.append(bar(line, hasTargets)), box), element("div", ""));
  const rest = lines.slice(FIRST_BARS), more = rest.length ? [onDemand(`${whole(rest.length)} more`, () => drawn(rest))] : [];
  document.getElementById("chart").replaceChildren(drawn(lines.slice(0, FIRST_BARS)), ...more);
}
