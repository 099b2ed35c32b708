import type { Render } from "@anywidget/types";
import { render as mount } from "preact";
import type { Traits } from "./protocol";
import { Explorer } from "./views/Explorer";

const render: Render<Traits> = ({ model, el }) => {
  mount(<Explorer model={model} />, el);
  return () => mount(null, el);
};

export default { render };
