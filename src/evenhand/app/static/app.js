// Everything here is an extra: each page works without it.
for (const form of document.querySelectorAll("form.drop")) {
  form.addEventListener("dragover", (event) => event.preventDefault());
  form.addEventListener("drop", (event) => {
    event.preventDefault();
    form.elements.file.files = event.dataTransfer.files;
    form.requestSubmit();
  });
}

async function follow(address) {
  // The server answers when the run ends, or after a second.
  const { state, seconds } = await (await fetch(address)).json();
  document.querySelector("#seconds").textContent = seconds;
  if (state === "running") follow(address);
  else location.reload();
}
for (const bar of document.querySelectorAll("progress[data-state]")) follow(bar.dataset.state);
