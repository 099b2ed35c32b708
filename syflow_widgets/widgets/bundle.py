"""The front end, as `npm run build` made it."""

from pathlib import Path

CODE, CSS, NOTICES = (
    (Path(__file__).parent / "static" / name).read_text(encoding="utf-8")
    for name in ("explorer.js", "explorer.css", "NOTICES.txt")
)
# In the place of `CODE`, this waits for another widget to bring it. `js/index.tsx` lends it.
BORROWED = """export default {
  async render(context) {
    if (!globalThis.syflowRender) {
      await new Promise((lent) => addEventListener("syflow-render", lent, { once: true }));
    }
    return globalThis.syflowRender(context);
  },
};"""
