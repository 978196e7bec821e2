// Everything here is an extra: each page works without it.
const PATIENCE_MS = 700;
const GONE = "The app has stopped. Start it again, and open the address that it prints.";
const waiting = document.querySelector(".waiting");
let timer;

for (const zone of document.querySelectorAll(".drop")) {
  zone.addEventListener("dragover", (event) => event.preventDefault());
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    const form = zone.closest("form");
    form.elements.file.files = event.dataTransfer.files;
    form.requestSubmit();
  });
}

function startWaiting(words) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    const bar = document.createElement("progress");
    bar.setAttribute("aria-label", words);
    waiting.replaceChildren(words, bar);
  }, PATIENCE_MS);
}

function stopWaiting(...words) {
  clearTimeout(timer);
  waiting.replaceChildren(...words);
}

// A download leaves the page in place, so only a fetch can tell when it is ready.
async function download(address, request, otherwise) {
  startWaiting("Making the document");
  try {
    const answer = await fetch(address, request);
    const name = answer.headers.get("Content-Disposition")?.match(/filename=(\S+)/)?.[1];
    if (!name) return otherwise();
    const href = URL.createObjectURL(await answer.blob());
    Object.assign(document.createElement("a"), { href, download: name }).click();
    stopWaiting();
  } catch {
    stopWaiting(GONE);
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!("download" in form.dataset)) return startWaiting("Reading the table");
  event.preventDefault();
  const data = new FormData(form);
  if (form.method === "post") {
    return download(form.action, { method: "POST", body: data }, () => form.submit());
  }
  const action = event.submitter?.getAttribute("formaction") ?? form.action;
  const address = `${action}?${new URLSearchParams(data)}`;
  download(address, {}, () => location.assign(address));
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (!("download" in link.dataset)) return startWaiting("Opening the page");
  event.preventDefault();
  download(link.href, {}, () => location.assign(link.href));
});
addEventListener("pageshow", () => stopWaiting());

async function follow(bar) {
  let news;
  try {
    // The server answers when the run ends, or after half a second.
    const answer = await fetch(bar.dataset.state);
    news = answer.ok ? await answer.json() : {};
  } catch {
    document.querySelector("#gone").hidden = false;
    return document.querySelectorAll("progress, #running, #cancel").forEach((each) => each.remove());
  }
  if (news.state !== "running") return location.reload();
  document.querySelector("#seconds").textContent = news.seconds;
  if (news.share >= bar.value) {
    bar.value = news.share;
    document.querySelector("#doing").textContent = news.doing;
    for (const step of document.querySelectorAll(".named-steps li")) {
      step.ariaCurrent = step.textContent === news.doing ? "step" : null;
    }
  }
  follow(bar);
}
document.querySelectorAll("progress[data-state]").forEach(follow);
