"""Charts that draw with no network, which Altair's default renderer needs for its scripts."""

from typing import Any

import altair as alt

# The newest that JupyterLab and VS Code draw by themselves.
VEGA_LITE = "application/vnd.vegalite.v5+json"


class _Offline:
    def _repr_mimebundle_(self: Any, *args: Any, **kwargs: Any) -> Any:
        """Other hosts, and exports of the notebook, show the SVG."""
        if alt.renderers.active != "default":
            return alt.TopLevelMixin._repr_mimebundle_(self, *args, **kwargs)
        import vl_convert

        spec = self.to_dict()
        picture = vl_convert.vegalite_to_svg(spec)
        del spec["$schema"]
        return {VEGA_LITE: spec, "image/svg+xml": picture, "text/plain": "<Chart>"}


class OfflineLayers(_Offline, alt.LayerChart):
    pass


class OfflineRow(_Offline, alt.HConcatChart):
    pass


class OfflineColumn(_Offline, alt.VConcatChart):
    pass
