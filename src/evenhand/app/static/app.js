// Everything here is an extra: each page works without it.
for (const form of document.querySelectorAll("form.drop")) {
  form.addEventListener("dragover", (event) => event.preventDefault());
  form.addEventListener("drop", (event) => {
    event.preventDefault();
    form.elements.file.files = event.dataTransfer.files;
    form.requestSubmit();
  });
}

async function follow(bar) {
  // The server answers when the run ends, or after half a second.
  const answer = await fetch(bar.dataset.state);
  const { state, doing, share, seconds } = answer.ok ? await answer.json() : {};
  if (state !== "running") return location.reload();
  document.querySelector("#doing").textContent = doing;
  document.querySelector("#seconds").textContent = seconds;
  if (share === null) bar.removeAttribute("value");
  else bar.value = share;
  follow(bar);
}
document.querySelectorAll("progress[data-state]").forEach(follow);
