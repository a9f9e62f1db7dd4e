// What the three figures share.
//
// Each figure is a function of "shown", which lists the pinned run, if there is one, and then the
// current run. It returns Plotly's traces and layout, and any remarks to write under the figure.

const FONT = { family: "system-ui, sans-serif", size: 12 };
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT.size}px ${FONT.family}`;

// Plotly reads tags in any text, so a user's own is escaped.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// Plotly cuts off a label that is too long, so we break it into lines of at most this many pixels.
function wrapped(text, width) {
  const fits = (part) => ruler.measureText(part).width <= width;
  const lines = [""];
  for (const word of text.split(/(?<=[ _])/)) {
    for (const part of fits(word) ? [word] : word) {
      if (!fits(lines.at(-1) + part)) lines.push("");
      lines[lines.length - 1] += part;
    }
  }
  return lines.map(plain).join("<br>");
}

function axis(title, range, more = {}) {
  const look = { zeroline: false, showline: true, linecolor: "#999", gridcolor: "#eee", ticks: "outside" };
  return { title: { text: title, standoff: 6, font: FONT }, range, fixedrange: true, automargin: true,
           exponentformat: "e", minorloglabels: "complete", ...look, ...more };
}

function padded(values) {
  const [low, high] = [least(values), most(values)];
  // Values that differ only by rounding must look equal, so we do not zoom in on them.
  const spread = high - low > 1e-6 * Math.abs(high) ? high - low : 0;
  const margin = 0.06 * (spread || Math.abs(high) || 1);
  return [low - margin, high + margin];
}

const line = (name, x, y, color, more = {}) => ({ name, x, y, mode: "lines", line: { color, width: 2.2, ...more } });
const marks = (name, x, y, marker) => ({ name, x, y, mode: "markers", marker });
const outlined = (symbol, size) => ({ symbol, size, color: "white", line: { color: "black", width: 1.2 } });
const keptMarker = (color) => ({ symbol: "diamond-open", size: 17, color, line: { width: 2 } });

function plot(id, { data, layout, remarks = [] }) {
  const figure = element(id);
  element(`${id}-remarks`).textContent = remarks.join(" ");
  figure.parentNode.hidden = !data && !remarks.length;
  figure.hidden = !data;
  if (!data) return;
  const [width, height] = [figure.clientWidth, figure.clientHeight];
  // The margins, ticks and legend take about 110 pixels of each side.
  const room = (side) => Math.max(side - 110, 100);
  layout.xaxis.title.text = wrapped(layout.xaxis.title.text, room(width));
  layout.yaxis.title.text = wrapped(layout.yaxis.title.text, room(height));
  const traces = data.map((trace) =>
    trace.showlegend ? { ...trace, name: wrapped(trace.name, room(width)) } : { ...trace, showlegend: false });
  Plotly.react(id, traces, {
    width, height, margin: { l: 56, r: 8, t: 6, b: 42 }, font: FONT, dragmode: false, hovermode: "closest",
    showlegend: traces.some((trace) => trace.showlegend),
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    ...layout,
  }, { displayModeBar: false, typesetMath: false });
}
