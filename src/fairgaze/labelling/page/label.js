// Shows one face, collects its answers, and moves on only once the server says that they are on disk.

const $ = (id) => document.getElementById(id);
const QUESTIONS = ["look", "contact", "pupils"];
const NOT_OPEN = ["closed", "hidden", "not_a_face", "cant_tell"];
const MARK = "#ffd23f";
const TIME_TO_LOOK = 300; // ms; a second click within it was not meant for the new face
const tab = crypto.randomUUID(); // undo takes back only this tab's answers

const pictures = new Map(); // promises, by address
let state = null; // the server's last word
let face = null; // {turn, kind, image, zoom, answer, clicks}; null while the page waits, so that no key answers unseen

function load(number, kind) {
  const address = `face/${number}/${kind}`;
  if (!pictures.has(address)) pictures.set(address, fetchPicture(address));
  return pictures.get(address);
}

async function fetchPicture(address) {
  const response = await fetch(address).catch(() => null);
  if (response?.status === 410) return { image: null };
  if (!response?.ok) {
    pictures.delete(address);
    return null;
  }
  const [x, y, width] = response.headers.get("Eyes-At").split(",").map(Number);
  return { image: await createImageBitmap(await response.blob()), zoom: width ? { x, y, width } : null };
}

async function ask(action, body = {}) {
  const shown = face;
  face = null;
  $("undo").disabled = true;
  const response = await fetch(action, { method: "POST", body: JSON.stringify({ tab, ...body }) }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (!response?.ok) {
    face = shown && { ...shown, answer: {}, clicks: [] };
    const cause = reply?.error ?? "fairgaze has stopped. Run the same command again to go on.";
    say(`${action === "state" ? "" : "Not saved. "}${cause} Your earlier answers are safe.`);
  } else {
    state = reply;
    say(state.notice);
    if (state.turns.length) await show(state.turns[0], "head");
    loadAhead();
  }
  render();
}

async function show(turn, kind, answer = {}) {
  face = null;
  const picture = await load(turn.number, kind);
  if (picture) face = { turn, kind, answer, clicks: [], since: performance.now(), ...picture };
  else say("The picture did not arrive. If fairgaze is still running, reload this page. Your answers are safe.");
}

async function loadAhead() {
  const { turns } = state;
  for (const [address, picture] of pictures) {
    const number = Number(address.split("/")[1]);
    if (turns.length && !turns.some((turn) => turn.number === number) && number !== turns[0].number - 1) {
      pictures.delete(address);
      picture.then((old) => old?.image?.close());
    }
  }
  for (const turn of turns) await load(turn.number, "head");
}

function say(text) {
  $("notice").textContent = text ?? "";
  $("notice").hidden = !text;
}

function question() {
  if (!face || NOT_OPEN.includes(face.answer.look)) return undefined;
  return face.turn.questions.find((name) => !(name in face.answer));
}

function give(name, value) {
  if (question() !== name) return;
  face.answer[name] = value;
  if (question()) return render();
  ask("answer", { number: face.turn.number, revision: face.turn.revision, view: face.kind, answer: face.answer });
}

function givePupil(point) {
  if (question() !== "pupils") return;
  const [first] = face.clicks;
  if (first && point && Math.hypot(first[0] - point[0], first[1] - point[1]) < face.zoom.width / 20) return; // a double click
  face.clicks.push(point);
  if (face.clicks.length === 2) give("pupils", face.clicks);
  else render();
}

const isBegun = () => Boolean(face && (face.clicks.length || Object.keys(face.answer).length));

function render() {
  if (!state) return;
  const isFinished = !state.turns.length;
  $("finished").hidden = !isFinished;
  $("work").hidden = !face;
  $("summary").textContent = state.summary ?? "";
  $("command").textContent = state.command ?? "";
  Object.assign($("progress"), { max: state.total, value: state.done });
  $("count").textContent = `${state.done.toLocaleString()} of ${state.total.toLocaleString()} saved · ${state.labeller}`;
  $("undo").disabled = !state.can_undo && !isBegun();
  if (!face) return;
  for (const name of QUESTIONS) $(name).hidden = name !== question();
  for (const button of document.querySelectorAll("[data-look]")) {
    button.disabled = !face.image && button.dataset.look !== "cant_tell";
  }
  $("side").textContent = face.clicks.length ? "right" : "left";
  $("hint").textContent = face.zoom ? "Click to move the frame." : "";
  $("whole").firstChild.textContent = face.kind === "head" ? "Whole picture" : "Head only";
  $("eyes").classList.toggle("aiming", question() === "pupils");
  draw();
}

// Each canvas shows a rectangle of the image, given in the image's pixels.
function rectangles() {
  const { width, height } = face.image;
  const side = Math.max(width, height);
  const head = { x: (width - side) / 2, y: (height - side) / 2, width: side, height: side };
  if (!face.zoom) return { head };
  const span = face.zoom.width * width;
  const eyes = { x: face.zoom.x * width - span / 2, y: face.zoom.y * height - span / 4, width: span, height: span / 2 };
  return { head, eyes };
}

function draw() {
  const shown = face.image ? rectangles() : {};
  for (const name of ["head", "eyes"]) {
    const canvas = $(name);
    const pen = canvas.getContext("2d");
    pen.reset();
    const part = shown[name];
    if (!part) {
      const text = face.image ? "If there is a face, click between the largest one's eyes." : "This picture cannot be read.";
      Object.assign(pen, { fillStyle: "#eee", font: "44px system-ui, sans-serif", textAlign: "center" });
      if (name === "eyes") pen.fillText(text, canvas.width / 2, canvas.height / 2);
      continue;
    }
    const scale = canvas.width / part.width;
    pen.setTransform(scale, 0, 0, scale, -part.x * scale, -part.y * scale);
    pen.drawImage(face.image, 0, 0);
    Object.assign(pen, { strokeStyle: MARK, lineWidth: 3 / scale });
    if (name === "head" && shown.eyes) pen.strokeRect(shown.eyes.x, shown.eyes.y, shown.eyes.width, shown.eyes.height);
    for (const [x, y] of name === "eyes" ? face.clicks.filter(Boolean) : []) {
      pen.beginPath();
      pen.arc(x * face.image.width, y * face.image.height, 12 / scale, 0, 2 * Math.PI);
      pen.stroke();
    }
  }
}

// Where a click lies in the image, from 0 to 1; null if outside it.
function clicked(event) {
  const part = face?.image && rectangles()[event.target.id];
  if (!part) return null;
  const box = event.target.getBoundingClientRect();
  const x = (part.x + ((event.clientX - box.left) / box.width) * part.width) / face.image.width;
  const y = (part.y + ((event.clientY - box.top) / box.height) * part.height) / face.image.height;
  return Math.min(x, y) >= 0 && Math.max(x, y) <= 1 ? [x, y] : null;
}

$("head").addEventListener("click", (event) => {
  const point = clicked(event);
  if (!point) return;
  face.zoom = { x: point[0], y: point[1], width: face.zoom?.width ?? 0.4 };
  render();
});
$("eyes").addEventListener("pointerup", (event) => {
  const point = event.button === 0 && clicked(event); // unlike a click, it has fractions of a pixel
  if (point) givePupil(point);
});
$("unseen").addEventListener("click", () => givePupil(null));
$("whole").addEventListener("click", async () => {
  if (!face) return;
  await show(face.turn, face.kind === "head" ? "whole" : "head", face.answer);
  render();
});
$("undo").addEventListener("click", () => {
  if (!isBegun()) return ask("undo");
  Object.assign(face, { answer: {}, clicks: [] });
  render();
});
for (const button of document.querySelectorAll(".question button")) {
  const { look, contact, example } = button.dataset;
  button.prepend(Object.assign(new Image(180, 72), { src: `example/${example ?? look}`, alt: "" }));
  button.addEventListener("click", (event) => {
    const isDoubleClick = event.detail > 1 && performance.now() - face?.since < TIME_TO_LOOK;
    if ((look || contact) && !isDoubleClick) give(look ? "look" : "contact", look ?? contact);
  });
}
// A button that kept the focus would answer again at the space bar.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

// Keys go by their place, so that the keypad keeps its shape on any keyboard. The page shows what is printed on them.
document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const buttons = [...document.querySelectorAll("[data-keys]")].filter((button) => !button.closest("[hidden]"));
  const button = buttons.find((one) => one.dataset.keys.split(" ").includes(event.code));
  if (!button) return;
  event.preventDefault();
  button.click();
});
navigator.keyboard?.getLayoutMap().then((layout) => {
  for (const key of document.querySelectorAll("kbd")) {
    key.textContent = (layout.get(`Key${key.textContent}`) ?? key.textContent).toUpperCase();
  }
});

ask("state");
