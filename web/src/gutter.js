// Line numbers beside an editor, since findings name lines.

/** Fills the element that stands before `editor`, and keeps it level. @param {HTMLTextAreaElement} editor */
export function numberLines(editor) {
  const gutter = editor.previousElementSibling;
  if (!gutter) return;
  gutter.textContent =
    editor.value
      .split("\n")
      .map((_, index) => `${index + 1}\n`)
      .join("") + "\n\n";
  editor.onscroll = () => (gutter.scrollTop = editor.scrollTop);
  gutter.scrollTop = editor.scrollTop;
}
