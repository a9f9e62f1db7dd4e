// The figure of the runs' paths on the cost.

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

// Say how the pinned run's path relates to the contours, which are those of the current run's cost.
function pathRemarks(shown) {
  const [pinned, current] = [shown[0], shown.at(-1)].map(({ run }) => surfaces[run.cost]);
  if (pinned === current) return [];
  if (!current) return ["No path is drawn, because the current run was solved in one step."];
  if (!pinned) return ["The pinned run has no path, because it was solved in one step."];
  return [pinned.plane === current.plane
    ? "The pinned run minimises a different cost. The cost drawn here is the current run's."
    : "The pinned path is not drawn, because that run minimises a different cost, on other axes."];
}

function pathPanel(shown) {
  const surface = surfaces[shown.at(-1).run.cost];
  const remarks = pathRemarks(shown);
  if (!surface) return { remarks };
  const u = array(surface.u);
  const flat = surface.v === undefined;
  const data = [flat ? line("cost", u, array(surface.costs), "#999") : contours(surface)];
  for (const { run, frame, isFitted, color, role } of shown) {
    if (surfaces[run.cost]?.plane !== surface.plane) continue;
    const [x, y] = [run.path.u, run.path.v].map((each) => array(each).slice(0, run.path.reached[frame] + 1));
    const steps = { mode: "lines+markers", marker: { size: 4 } };
    data.push({ ...line(role, x, y, color, { width: 1.6 }), ...steps });
    const kept = array(run.path.fitted).map((coordinate) => [coordinate]);
    const now = isFitted ? kept : [x.slice(-1), y.slice(-1)];
    data.push(marks(`${role} now`, ...now, { color, size: 11 }));
    if (run.keepsEarlier) data.push(marks(`${role} kept`, ...kept, keptMarker(color)));
  }
  const start = shown.at(-1).run.path;
  data.push(marks("start", [array(start.u)[0]], [array(start.v)[0]], outlined("square", 7)));
  if (surface.minimum) data.push(marks("minimum", ...surface.minimum.map((w) => [w]), outlined("star", 11)));
  const equal = { constrain: "domain", showgrid: false };
  const yaxis = flat
    ? axis(surface.names[1], padded(array(surface.costs)))
    : axis(surface.names[1], ends(array(surface.v)), { scaleanchor: "x", ...equal });
  return { data, remarks, layout: { xaxis: axis(surface.names[0], ends(u), equal), yaxis } };
}
