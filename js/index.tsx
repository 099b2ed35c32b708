import type { Render } from "@anywidget/types";
import { render as mount } from "preact";
import type { Part, Traits } from "./protocol";
import { type Contents, sharedModel } from "./state/sharedPage";
import { Explorer } from "./views/Explorer";

declare global {
  var syflowRender: Render<Traits> | undefined;
}

const render: Render<Traits> = ({ model, el }) => {
  mount(<Explorer model={model} />, el);
  return () => mount(null, el);
};

// After a reload only one widget has this code. The others wait for it, in `widgets/bundle.py`.
globalThis.syflowRender = render;
dispatchEvent(new Event("syflow-render"));

export default { render };

export function showShared(element: Element, { traits, answers }: Contents): void {
  const _parts: Part[] = [
    "toolbar",
    "rules",
    "density",
    "conditions",
    "evidence",
    "overlaps",
    "notes",
  ];
  mount(<Explorer model={sharedModel({ traits: { ...traits, _parts }, answers })} />, element);
}
