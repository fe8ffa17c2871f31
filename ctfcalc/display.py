"""The display methods that results share. They import the renderers only when called."""

from typing import Any


class Displayable:
    def text(self, **style: Any) -> str:
        from ctfcalc.render.formats import render

        return render(self, "text", **style)

    def latex(self, **style: Any) -> str:
        """An amsmath fragment."""
        from ctfcalc.render.formats import render

        return render(self, "latex", **style)

    def __repr__(self) -> str:
        return self.text()
