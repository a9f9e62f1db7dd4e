// The figure of the fit on the data.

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
    return { ...marks(name, own(x), own(y), marker), showlegend: true };
  });
}

function fitPanel(shown) {
  const view = views[shown.at(-1).run.cost];
  const data = dataPoints(view);
  if (view.diagonal) data.push(line("exact", view.limits[0], view.limits[0], "#999", { width: 1 }));
  const remarks = [];
  for (const each of shown) {
    const { run, frame, color, role } = each;
    if (views[run.cost].kind !== view.kind) {
      remarks.push("The pinned fit is not drawn, because it needs other axes.");
      continue;
    }
    if (view.kind === "Regions") {
      data.push(...regions(each));
      continue;
    }
    const [x, y] = [array(views[run.cost].x), framesOf(run, run.fit)[frame]];
    data.push(view.kind === "Curve" ? line(role, x, y, color) : marks(role, x, y, { color, size: 5 }));
  }
  const [xaxis, yaxis] = [0, 1].map((d) => axis(view.names[d], view.limits[d], { showgrid: false }));
  return { data, remarks, layout: { xaxis, yaxis } };
}
