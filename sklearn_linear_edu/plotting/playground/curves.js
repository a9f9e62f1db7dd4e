// The figure of the learning curves, over time or across the values of one control.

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

// A run's epoch at a stop of the time slider. At the last stop it is the epoch that the model kept.
const epochAt = (run, stop) => run.epochs[run.frame[stop]];

// The value of a curve, which is 0 if a cost or a loss is only rounding error.
function resolvedValue(run, key, stop) {
  const value = valueAt(run, key, epochAt(run, stop));
  return !key.endsWith("score") && Math.abs(value) < run.rounding ? 0 : value;
}

// Write out the values at the dots, which could otherwise be read only with a mouse.
function curveRemarks(shown, what) {
  const { title, keys } = CURVES[what];
  return shown.toReversed().map(({ run, stop, role }) => {
    const values = keys.map((key, k) => {
      const value = resolvedValue(run, key, stop);
      const text = value === 0 && what !== "score" ? "0, to rounding" : formatted(value);
      return keys.length > 1 ? `${text} (${k ? "validation" : "train"})` : text;
    });
    return `${role === "pinned" ? "Pinned" : "Current"} ${title}: ${values.join(", ")}.`;
  });
}

function curvesByTime(shown, what) {
  const { keys } = CURVES[what];
  const data = shown.flatMap(({ run, stop, color, role }) => keys.flatMap((key) => {
    const x = array(run.curves.iteration);
    const markAt = (name, epoch, marker) =>
      marks(`${role} ${key} ${name}`, [x.findLast((t) => t <= epoch) ?? 0], [valueAt(run, key, epoch)], marker);
    return [line(`${role} ${key}`, x, array(run.curves[key]), color, { dash: dashOf(key) }),
            markAt("now", epochAt(run, stop), { color, size: 9 }),
            ...(run.keepsEarlier ? [markAt("kept", keptEpoch(run), keptMarker(color))] : [])];
  }));
  // The scale is the same for all runs. A diverged one leaves it, but its start and best stay in view.
  const someRunHolds = runs.some((run) => !diverged(run));
  const framed = runs.flatMap((run) => keys.flatMap((key) => (someRunHolds && diverged(run)
    ? [0, keptEpoch(run)].map((epoch) => valueAt(run, key, epoch))
    : array(run.curves[key]))));
  const legend = curveKeys(what);
  if (shown.some(({ run }) => run.keepsEarlier)) {
    legend.push({ ...marks("kept", [null], [null], { ...keptMarker("#555"), size: 10 }), showlegend: true });
  }
  const xaxis = axis(recording.step, padded(ends(moments)), moments.at(-1) < 6 ? { dtick: 1 } : {});
  return { data: [...data, ...legend], remarks: curveRemarks(shown, what),
           layout: { xaxis, yaxis: valueAxis(what, framed) } };
}

// The curves across the values of control c, with the other controls as they are.
function curvesByControl(shown, what, c) {
  const { texts, name } = controls[c];
  const x = texts.map((_, i) => i);
  // The gap's log axis has no 0, so all gaps that are rounding error are drawn at one height.
  const floor = what === "gap" ? most(runs.map((run) => run.rounding)) : -Infinity;
  const data = shown.flatMap(({ choice, stop, color, role }) => CURVES[what].keys.flatMap((key) => {
    const siblings = x.map((i) => runOf(choice.with(c, i)));
    const y = siblings.map((run) => (diverged(run) ? null : Math.max(resolvedValue(run, key, stop), floor)));
    return [{ ...line(`${role} ${key}`, x, y, color, { dash: dashOf(key) }), mode: "lines+markers", marker: { size: 4 } },
            marks(`${role} ${key} now`, [choice[c]], [y[choice[c]]], { color, size: 11 })];
  }));
  const values = data.flatMap((trace) => trace.y);
  const framed = values.filter((value) => value !== null);
  const remarks = curveRemarks(shown, what);
  if (framed.length < values.length) remarks.push("Diverged runs are left out.");
  const xaxis = axis(name, padded(x), { tickvals: x, ticktext: texts.map((text) => wrapped(text, 110)) });
  return { data: [...data, ...curveKeys(what)], remarks,
           layout: { xaxis, yaxis: valueAxis(what, framed.length ? framed : [1]) } };
}
