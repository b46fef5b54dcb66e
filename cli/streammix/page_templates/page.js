// Draws the page's figures, for a wide screen, a phone or paper.

const NARROW_PX = 620; // as in page.css
const ROW_PX = 32; // of a legend
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const isShown = (element) => !element.closest("details:not([open]), [hidden]");

// A legend goes above its plot, and the figure grows by the legend's height. Where a finger
// scrolls the page, a drag does not zoom, and there is no toolbar.
function draw(element) {
  const {data, layout} = JSON.parse(element.dataset.figure);
  const width = element.clientWidth, height = Number(element.dataset.height);
  const isNarrow = innerWidth <= NARROW_PX && !document.body.classList.contains("paper");
  const isStill = isNarrow || matchMedia("(pointer: coarse)").matches;
  const group = element.closest(".charts");
  const stream = group?.querySelector("select")?.value ?? "";
  for (const trace of data.filter((one) => one.meta)) trace.visible = trace.meta.stream === stream;
  layout.legend = {
    ...layout.legend, orientation: "h", x: 0, xanchor: "left", y: 1.02, yanchor: "bottom",
    maxheight: 2000,
  };
  if (isStill) layout.dragmode = false;
  if (isNarrow) {
    layout.template.layout.font.size = 11;
    layout.margin = {...layout.margin, l: 70, r: 10};
  }
  if (layout.meta?.isTime && group.zoom) layout.xaxis.range = [...group.zoom];
  const config = {
    displaylogo: false, showSendToCloud: false, modeBarButtonsToRemove: ["lasso2d", "select2d"],
    ...(isStill && {displayModeBar: false}), ...(layout.meta?.isTime && {doubleClick: "autosize"}),
  };
  element.style.height = `${height}px`;
  let done = Plotly.newPlot(element, data, {...layout, width, height}, config);
  const extra = (element.querySelector(".legend")?.getBoundingClientRect().height ?? 0) - ROW_PX;
  if (extra > 0) {
    element.style.height = `${height + extra}px`;
    done = Plotly.relayout(element, {height: height + extra});
  }
  element.dataset.width = width;
  if (layout.meta?.isTime) element.on("plotly_relayout", (change) => zoomTogether(element, change));
  return done;
}

function zoomTogether(source, change) {
  const group = source.closest(".charts");
  if (change["xaxis.autorange"]) group.zoom = null;
  else if ("xaxis.range[0]" in change) group.zoom = [...source.layout.xaxis.range];
  else return;
  for (const one of all(".js-plotly-plot", group).filter((e) => e.layout.meta?.isTime)) {
    const whole = JSON.parse(one.dataset.figure).layout.xaxis.range;
    Plotly.relayout(one, {"xaxis.range": [...(group.zoom ?? whole)]});
  }
}

// A page may have hundreds of figures: those in a closed <details> are drawn when it opens.
function drawShownFigures() {
  const due = all("[data-figure]").filter((e) => isShown(e) && e.dataset.width != e.clientWidth);
  return Promise.all(due.map(draw));
}

// A figure that has only the sum of the streams is hidden while one stream is chosen.
function chooseStream(select) {
  for (const element of all("[data-figure]", select.closest(".charts"))) {
    const streams = JSON.parse(element.dataset.figure).data.flatMap((t) => t.meta?.stream ?? []);
    element.closest("figure").hidden = streams.length > 0 && !streams.includes(select.value);
    delete element.dataset.width;
  }
  return drawShownFigures();
}

// Paper has no folds and no scroll bars, so all is opened, and a wide table is made smaller.
function prepareForPaper() {
  document.body.classList.add("paper");
  for (const fold of all("details:not([open])")) {
    fold.open = true;
    fold.dataset.wasClosed = "yes";
  }
  for (const box of all(".scroll").filter((e) => e.scrollWidth > e.clientWidth)) {
    box.firstElementChild.style.zoom = 0.97 * box.clientWidth / box.scrollWidth;
  }
  drawShownFigures();
}

function returnToScreen() {
  document.body.classList.remove("paper");
  for (const fold of all("details[data-was-closed]")) {
    fold.open = false;
    delete fold.dataset.wasClosed;
  }
  for (const table of all(".scroll > *")) table.style.zoom = "";
  drawShownFigures();
}

document.addEventListener("toggle", drawShownFigures, true);
document.addEventListener("change", (event) => chooseStream(event.target));
addEventListener("resize", drawShownFigures);
addEventListener("beforeprint", prepareForPaper);
addEventListener("afterprint", returnToScreen);
drawShownFigures().then(() => { document.body.dataset.drawn = "yes"; });
