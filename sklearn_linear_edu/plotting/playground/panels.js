// The four panels. Each is a function from what is chosen to Plotly's traces and layout.
// recording.py describes the data. "shown" lists the pinned run, if there is one, then the current.

const recording = JSON.parse(document.getElementById("recording").textContent);
const { runs, views, surfaces, controls, moments, colors } = recording;
const decoded = new Map();

function array(place) {
  if (!decoded.has(place)) {
    const bytes = Uint8Array.from(atob(recording.arrays[place]), (c) => c.charCodeAt(0));
    decoded.set(place, Array.from(new Float32Array(bytes.buffer)));
  }
  return decoded.get(place);
}

function rowsOf(values, count) {
  const width = values.length / count;
  return Array.from({ length: count }, (_, i) => values.slice(i * width, (i + 1) * width));
}

const framesOf = (run, place) => rowsOf(array(place), run.epochs.length);
const ends = (values) => [values[0], values.at(-1)];
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const diverged = (run) => run.outcome === "diverged";

// Plotly reads tags in any text, so a user's own is escaped.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function axis(title, range, more = {}) {
  const look = { zeroline: false, showline: true, linecolor: "#999", gridcolor: "#eee", ticks: "outside" };
  return { title: { text: plain(title), standoff: 6 }, range, fixedrange: true, automargin: true,
           exponentformat: "e", minorloglabels: "complete", ...look, ...more };
}

function padded(values) {
  const [low, high] = [least(values), most(values)];
  const margin = 0.06 * (high - low || Math.abs(high) || 1);
  return [low - margin, high + margin];
}

const line = (name, x, y, color, more = {}) => ({ name, x, y, mode: "lines", line: { color, width: 2.2, ...more } });
const marks = (name, x, y, marker) => ({ name, x, y, mode: "markers", marker });
const outlined = (symbol, size) => ({ symbol, size, color: "white", line: { color: "black", width: 1.2 } });

// The route

function contours(surface) {
  const [x, y] = [array(surface.u), array(surface.v)];
  const costs = rowsOf(array(surface.costs), y.length);
  // Even levels of the square root are evenly spaced rings around a quadratic's minimum.
  const z = costs.map((row) => row.map(Math.sqrt));
  const top = most(z.flat()) || 1;
  return {
    name: "cost", type: "contour", x, y, z, showscale: false, autocontour: false,
    contours: { start: top / 14, end: top, size: top / 14 },
    colorscale: [[0, "white"], [1, "#ccc"]], line: { color: "#aaa", width: 0.6 },
    customdata: costs.map((row) => row.map((cost) => cost + surface.lowest)),
    hovertemplate: "J = %{customdata:.4g}<extra></extra>",
  };
}

function routePanel(shown) {
  const surface = surfaces[shown.at(-1).run.cost];
  if (!surface) return null;
  const u = array(surface.u);
  const flat = surface.v === undefined;
  const data = [flat ? line("cost", u, array(surface.costs), "#999") : contours(surface)];
  for (const { run, frame, color, role } of shown) {
    if (surfaces[run.cost]?.plane !== surface.plane) continue;
    const [x, y] = [run.route.u, run.route.v].map((each) => array(each).slice(0, run.route.reached[frame] + 1));
    const steps = { mode: "lines+markers", marker: { size: 4 } };
    data.push({ ...line(role, x, y, color, { width: 1.6 }), ...steps });
    data.push(marks(`${role} now`, x.slice(-1), y.slice(-1), { color, size: 11 }));
  }
  const start = shown.at(-1).run.route;
  data.push(marks("start", [array(start.u)[0]], [array(start.v)[0]], outlined("square", 7)));
  if (surface.minimum) data.push(marks("minimum", ...surface.minimum.map((w) => [w]), outlined("star", 11)));
  const equal = { constrain: "domain", showgrid: false };
  const yaxis = flat
    ? axis(surface.names[1], padded(array(surface.costs)))
    : axis(surface.names[1], ends(array(surface.v)), { scaleanchor: "x", ...equal });
  return { data, layout: { xaxis: axis(surface.names[0], ends(u), equal), yaxis } };
}

// The fit

// For each class, by how much its score leads its best rival's on the grid.
function leads(view, coordinates) {
  const [basis, rank] = [array(view.basis), view.rank];
  const scores = rowsOf(coordinates, coordinates.length / rank).map((own) =>
    Array.from({ length: basis.length / rank }, (_, n) => own.reduce((sum, c, j) => sum + c * basis[n * rank + j], 0)));
  if (scores.length === 1) scores.unshift(scores[0].map(() => view.boundary));
  return scores.map((own, k) => {
    const rivals = scores.filter((_, j) => j !== k);
    const lead = own.map((z, n) => z - rivals.reduce((best, rival) => Math.max(best, rival[n]), -Infinity));
    return rowsOf(lead, array(view.v).length);
  });
}

const classColor = (k) => colors[(k + 2) % colors.length]; // the first two stand for the runs

function regions({ run, frame, color, role }) {
  const view = views[run.cost];
  return leads(view, framesOf(run, run.fit)[frame]).map((z, k) => ({
    name: `${role} ${k}`, type: "contour", x: array(view.u), y: array(view.v), z, showlegend: false,
    hoverinfo: "skip", line: { color, width: 2 },
    contours: { type: "constraint", operation: "<", value: 0 }, // what breaks it is shaded
    fillcolor: role === "pinned" ? "#00000000" : `${classColor(k)}30`,
  }));
}

function dataPoints(view) {
  const [x, y] = view.points.map(array);
  const size = Math.max(3, Math.min(7, 90 / Math.sqrt(x.length)));
  if (view.kind !== "Regions") return [marks("data", x, y, { color: "#777", size, opacity: 0.7 })];
  const symbols = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "x"];
  return view.classes.map((name, k) => {
    const own = (values) => values.filter((_, n) => array(view.codes)[n] === k);
    const marker = { color: classColor(k), symbol: symbols[k % symbols.length], size };
    marker.line = { color: "#333", width: size > 4 ? 0.5 : 0 };
    return { ...marks(plain(name), own(x), own(y), marker), showlegend: true };
  });
}

function fitPanel(shown) {
  const view = views[shown.at(-1).run.cost];
  const data = dataPoints(view);
  if (view.diagonal) data.push(line("exact", view.limits[0], view.limits[0], "#999", { width: 1 }));
  for (const each of shown) {
    const { run, frame, color, role } = each;
    if (views[run.cost].kind !== view.kind) continue;
    if (view.kind === "Regions") {
      data.push(...regions(each));
      continue;
    }
    const [x, y] = [array(views[run.cost].x), framesOf(run, run.fit)[frame]];
    data.push(view.kind === "Curve" ? line(role, x, y, color) : marks(role, x, y, { color, size: 5 }));
  }
  const [xaxis, yaxis] = [0, 1].map((d) => axis(view.names[d], view.limits[d], { showgrid: false }));
  return { data, layout: { xaxis, yaxis } };
}

// The weights

const reachOf = (run) => most(array(run.weights.values).map(Math.abs));
const reaches = runs.filter((run) => !diverged(run)).map(reachOf).sort((a, b) => a - b);
// Most runs share one scale, so that shrinking shows. A run with larger weights takes its own.
const usualReach = reaches[Math.floor(0.8 * reaches.length)] ?? 0;

function weightsPanel(shown) {
  const current = shown.at(-1).run;
  const names = current.weights.names;
  const data = shown.map(({ run, frame, color, role }) => {
    const values = framesOf(run, run.weights.values)[frame];
    const own = run === current ? values : names.map((name) => values[run.weights.names.indexOf(name)] ?? null);
    return { name: role, type: "bar", y: own, x: names.map((_, j) => j), marker: { color },
             hovertemplate: "%{y:.4g}<extra></extra>" };
  });
  const now = data.at(-1).y.map(Math.abs);
  const reach = 1.08 * most([usualReach, ...shown.map(({ run }) => (diverged(run) ? 0 : reachOf(run))), ...now]);
  const ticktext = names.map((name) => plain(name.length > 26 ? `${name.slice(0, 12)}…${name.slice(-13)}` : name));
  const xaxis = axis("", [-0.6, names.length - 0.4],
    { tickvals: data[0].x, ticktext, tickfont: { size: 11 }, autotickangles: [0, -45, -90] });
  const yaxis = axis("weight", [-reach || -1, reach || 1], { zeroline: true, zerolinecolor: "#555" });
  return { data, layout: { xaxis, yaxis } };
}

// The curves

const CURVES = {
  loss: { title: "mean loss", keys: ["train_loss", "val_loss"] },
  score: { title: recording.score, keys: ["train_score", "val_score"] },
  gap: { title: "cost gap J - J*", keys: ["gap"] },
  cost: { title: "cost J", keys: ["cost"] },
};
const dashOf = (key) => (key.startsWith("train") ? "dot" : "solid");

function valueAxis(what, values) {
  const log = what === "gap" || (what !== "score" && least(values) > 0 && most(values) > 20 * least(values));
  const range = padded(log ? values.map((value) => Math.log10(Math.max(value, 1e-30))) : values);
  if (what === "score") range[0] = Math.max(range[0], Math.min(-0.1, range[1] - 1));
  return axis(CURVES[what].title, range, { type: log ? "log" : "linear", ...(log && range[1] - range[0] < 2.5 && { dtick: "D2" }) });
}

function curveKeys(what) {
  const names = CURVES[what].keys.length > 1 ? ["train", "validation"] : [];
  return names.map((name) => ({ ...line(name, [null], [null], "#555", { dash: dashOf(name) }), showlegend: true }));
}

const valueAt = (run, key, epoch) =>
  array(run.curves[key])[Math.max(array(run.curves.iteration).findLastIndex((t) => t <= epoch), 0)];

function curvesByTime(shown, what, epoch) {
  const { keys } = CURVES[what];
  const data = shown.flatMap(({ run, color, role }) => keys.flatMap((key) => {
    const x = array(run.curves.iteration);
    const now = x.findLast((t) => t <= epoch) ?? 0;
    return [line(`${role} ${key}`, x, array(run.curves[key]), color, { dash: dashOf(key) }),
            marks(`${role} ${key} now`, [now], [valueAt(run, key, epoch)], { color, size: 9 })];
  }));
  // The scale is the same for all runs. A diverged one leaves it.
  const sound = runs.some((run) => !diverged(run));
  const framed = runs.flatMap((run) => keys.flatMap((key) =>
    array(run.curves[key]).slice(0, sound && diverged(run) ? 1 : undefined)));
  const xaxis = axis(recording.step, padded(ends(moments)), moments.at(-1) < 6 ? { dtick: 1 } : {});
  return { data: [...data, ...curveKeys(what)], layout: { xaxis, yaxis: valueAxis(what, framed) } };
}

// Across the values of one control, with the others as they are.
function curvesByControl(shown, what, epoch, c) {
  const { texts, name } = controls[c];
  const x = texts.map((_, i) => i);
  const data = shown.flatMap(({ choice, color, role }) => CURVES[what].keys.flatMap((key) => {
    const siblings = x.map((i) => runOf(choice.with(c, i)));
    const y = siblings.map((run) => (diverged(run) ? null : valueAt(run, key, epoch)));
    return [{ ...line(`${role} ${key}`, x, y, color, { dash: dashOf(key) }), mode: "lines+markers", marker: { size: 4 } },
            marks(`${role} ${key} now`, [choice[c]], [y[choice[c]]], { color, size: 11 })];
  }));
  const framed = data.flatMap((trace) => trace.y).filter((value) => value !== null);
  const xaxis = axis(name, padded(x), { tickvals: x, ticktext: texts.map(plain) });
  return { data: [...data, ...curveKeys(what)], layout: { xaxis, yaxis: valueAxis(what, framed.length ? framed : [1]) } };
}

// The runs are in the order of the grid, whose last control varies fastest.
const runOf = (choice) => runs[choice.reduce((place, i, c) => place * controls[c].texts.length + i, 0)];
