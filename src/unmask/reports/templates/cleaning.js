"use strict";
const COLOURS = [[0, 0, 4], [81, 18, 124], [183, 55, 121], [252, 137, 97], [252, 253, 191]];
const SWITCH_S = 0.005;
const files = [...document.querySelectorAll("details[data-key]")];
let context, playing;

const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

function element(tag, parent, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function clock(seconds, digits = 0) {
  const rounded = Number(seconds.toFixed(digits));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

function paint(canvas, shades, bands) {
  Object.assign(canvas, { width: Math.max(shades.length / bands, 1), height: bands });
  const image = new ImageData(canvas.width, bands);
  shades.forEach((shade, index) => {
    const at = (shade / 256) * (COLOURS.length - 1);
    const [low, high] = COLOURS.slice(Math.floor(at));
    const pixel = 4 * ((bands - 1 - (index % bands)) * canvas.width + Math.floor(index / bands));
    for (let part = 0; part < 3; part++) image.data[pixel + part] = low[part] + (at % 1) * (high[part] - low[part]);
    image.data[pixel + 3] = 255;
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function drawPair(parent, track, pictures, start, end) {
  parent.replaceChildren();
  const digits = end - start < 20 ? 1 : 0;
  ["Before", "After"].forEach((name, index) => {
    const frame = element("div", parent, "", "picture");
    const canvas = element("canvas", frame);
    canvas.role = "img";
    canvas.ariaLabel = `Spectrogram ${name.toLowerCase()} cleaning, from ${clock(start)} to ${clock(end)}`;
    paint(canvas, pictures[index], track.bands);
    element("b", frame, name);
    for (const [hz, height] of track.ticks) {
      element("span", frame, hz < 1000 ? hz : `${hz / 1000}k`).style.bottom = `${100 * height}%`;
    }
  });
  const axis = element("div", parent, "", "axis");
  for (let step = 0; step <= 4; step++) element("span", axis, clock(start + (step / 4) * (end - start), digits));
}

// All three versions play together and only one is heard, so switching never moves the position.
class Player {
  constructor(section, track) {
    const find = (selector) => section.querySelector(selector);
    Object.assign(this, { section, track, version: 0, button: find(".play"), slider: find("input") });
    this.versions = [...section.querySelectorAll(".version")];
    this.choices = track.moments.map((moment, index) => {
      const level = `${moment.removed_db > 0 ? "+" : ""}${moment.removed_db.toFixed(1)} dB`;
      const channel = track.channels > 1 ? `, channel ${moment.channel}` : "";
      const mark = element("span", find(".marks"));
      mark.style.left = `min(${(100 * moment.start_s) / track.duration_s}%, 100% - 4px)`;
      mark.style.width = `${(100 * (moment.end_s - moment.start_s)) / track.duration_s}%`;
      const button = element("button", find(".moments"), `${clock(moment.start_s)} (${level}${channel})`);
      button.onclick = () => { this.choose(index); this.play(); };
      return { mark, button };
    });
    this.versions.forEach((button, index) => (button.onclick = () => this.hear(index)));
    this.button.onclick = () => (playing === this ? this.pause() : this.play());
    this.slider.oninput = () => this.seek(Number(this.slider.value));
    find(".close").onclick = (event) => {
      const box = event.currentTarget.getBoundingClientRect();
      this.seek(((event.clientX - box.left) / box.width) * this.length);
    };
    this.choose(0);
  }

  choose(chosen) {
    this.pause();
    const moment = (this.moment = this.track.moments[chosen]);
    this.choices.forEach(({ mark, button }, index) => {
      button.ariaPressed = index === chosen;
      mark.className = index === chosen ? "chosen" : "";
    });
    const [before, after] = moment.sounds.map((sound) =>
      Float32Array.from(new Int16Array(bytes(sound).buffer), (sample) => sample * moment.step));
    this.buffers = [before, after, before.map((sample, index) => sample - after[index])].map((sound) => {
      const buffer = new AudioBuffer({ length: sound.length, sampleRate: moment.rate_hz });
      buffer.copyToChannel(sound, 0);
      return buffer;
    });
    this.slider.max = this.length = this.buffers[0].duration;
    const close = this.section.querySelector(".close");
    const [from, to] = [moment.start_s, moment.end_s].map((time) => this.track.bands * Math.round(time / this.track.frame_s));
    const pictures = moment.pictures?.map(bytes) ?? this.track.pictures.map((whole) => bytes(whole).subarray(from, to));
    drawPair(close, this.track, pictures, moment.start_s, moment.end_s);
    this.cursors = [...close.querySelectorAll(".picture")].map((frame) => element("div", frame, "", "cursor"));
    this.seek(0);
  }

  get position() {
    return playing === this ? (context.currentTime - this.origin) % this.length : this.resting;
  }

  play() {
    playing?.pause();
    context ??= new AudioContext();
    context.resume();
    const now = context.currentTime;
    this.origin = now - this.resting;
    this.voices = this.buffers.map((buffer, index) => {
      const source = new AudioBufferSourceNode(context, { buffer, loop: true });
      const volume = new GainNode(context, { gain: Number(index === this.version) });
      source.connect(volume).connect(context.destination);
      source.start(now + 0.02, this.resting);
      return { source, volume };
    });
    playing = this;
    this.button.textContent = "Pause";
    this.timer = setInterval(() => this.show(), 40);
  }

  pause() {
    if (playing !== this) return;
    this.resting = this.position;
    playing = undefined;
    for (const { source } of this.voices) source.stop();
    clearInterval(this.timer);
    this.button.textContent = "Play";
    this.show();
  }

  seek(position) {
    const wasPlaying = playing === this;
    this.pause();
    this.resting = position;
    if (wasPlaying) this.play();
    this.show();
  }

  hear(version) {
    this.version = version;
    this.versions.forEach((button, index) => (button.ariaPressed = index === version));
    this.voices?.forEach(({ volume }, index) =>
      volume.gain.setTargetAtTime(Number(index === version), context.currentTime, SWITCH_S));
  }

  show() {
    const position = (this.slider.value = this.position);
    this.slider.ariaValueText = this.section.querySelector(".time").textContent = clock(this.moment.start_s + position, 1);
    for (const cursor of this.cursors) cursor.style.left = `${(100 * position) / this.length}%`;
  }
}

// Each data file calls this.
function recording([key, tracks]) {
  const file = files.find((one) => one.dataset.key === key);
  const parent = file.querySelector(".tracks");
  parent.replaceChildren();
  if (!file.open) return;
  tracks.forEach((track, index) => {
    const section = parent.appendChild(document.getElementById("track").content.firstElementChild.cloneNode(true));
    section.querySelector("h3").textContent = tracks.length > 1 ? `Track ${index + 1}` : "The whole file";
    drawPair(section.querySelector(".overview"), track, track.pictures.map(bytes), 0, track.duration_s);
    if (track.moments.length) new Player(section, track);
    else section.querySelector(".listening").textContent = "Nothing was removed.";
  });
}

for (const file of files) {
  file.ontoggle = () => {
    const parent = file.querySelector(".tracks");
    if (parent.contains(playing?.section ?? null)) playing.pause();
    parent.textContent = file.open ? "Loading…" : "";
    if (!file.open) return;
    const script = element("script", document.head);
    script.onload = () => script.remove();
    script.onerror = () => (parent.textContent = `${decodeURI(file.dataset.script)} is missing. Keep that folder beside this page.`);
    script.src = file.dataset.script;
  };
}
if (files.length) files[0].open = true;

document.getElementById("find")?.addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  for (const file of files) file.hidden = !file.firstElementChild.firstElementChild.textContent.toLowerCase().includes(wanted);
  document.getElementById("found").textContent = wanted && `${files.filter((file) => !file.hidden).length} found`;
});
