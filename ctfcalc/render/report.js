const button = document.getElementById("copy");
const latex = document.getElementById("latex");
const label = button.textContent;
button.addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(latex.textContent);
    button.textContent = "Copied";
  } catch {
    // The browser refused the clipboard, so leave the source selected for the reader to copy.
    document.getElementById("source").open = true;
    getSelection().selectAllChildren(latex);
    latex.scrollIntoView();
  }
  setTimeout(() => (button.textContent = label), 2000);
});
