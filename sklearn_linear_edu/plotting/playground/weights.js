// The table of weights, with a name, a bar and a number for each. It is HTML, not a figure, so that
// long names wrap and every number can be read without a mouse.

function weightsAt({ run, frame, isFitted }) {
  const { rows, path, fitted } = run.weights;
  const values = isFitted ? fitted : rowsOf(array(path), run.epochs.length - 1)[frame];
  return new Map(rows.map((row, j) => [row, values[j]]));
}

const largestWeight = (run) =>
  most([0, ...run.weights.fitted, ...(diverged(run) ? [] : array(run.weights.path))].map(Math.abs));
// Most runs share one scale, so that shrinking shows. A run with larger weights takes its own.
const usualScale = runs.map(largestWeight).sort((a, b) => a - b)[Math.floor(0.8 * runs.length)];

function node(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children); // a string is added as text, never as markup
  return made;
}

// A bar from the middle of its cell. An exact 0 is a ring, and a weight that a run lacks is blank.
function bar(value, scale, color) {
  const made = node("div", value === 0 ? "bar zero" : "bar");
  made.style.color = color;
  if (!value) return made;
  const percent = 50 * Math.abs(value) / scale;
  Object.assign(made.style, {
    background: color, width: `${percent}%`, minWidth: "1px", marginLeft: `${value < 0 ? 50 - percent : 50}%`,
  });
  return made;
}

function writeWeights(shown) {
  const columns = shown.toReversed().map((each) => ({ ...each, values: weightsAt(each) }));
  const scale = most([usualScale, ...columns.flatMap(({ run, values }) =>
    [largestWeight(run), ...[...values.values()].map(Math.abs)])]);
  const rows = [...recording.weightNames.keys()].filter((row) => columns.some(({ values }) => values.has(row)));
  const table = element("weights");
  table.tHead.replaceChildren(node("tr", "", node("th", "", "name"), node("td", "bars"),
    ...columns.map(({ role, run, frame }) => node("th", role, `${role}\n${run.step} ${run.epochs[frame]}`))));
  table.tBodies[0].replaceChildren(...rows.map((row) => node("tr", "",
    node("th", "", recording.weightNames[row]),
    node("td", "bars", ...columns.map(({ values, color }) => bar(values.get(row), scale, color))),
    ...columns.map(({ values, role }) => node("td", role, values.has(row) ? formatted(values.get(row)) : "absent")))));
  element("weights-title").textContent = columns[0].isFitted ? "The fitted weights" : "The weights during the fit";
  element("weights-remarks").textContent = columns
    .filter(({ run }) => run.weights.rows.length < run.weights.of)
    .map(({ run: { weights }, role }) => `This lists ${weights.rows.length} of the ${role} run's ${weights.of} weights.`)
    .join(" ");
}
