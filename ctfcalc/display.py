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

    def html(self, **style: Any) -> str:
        """A report that needs no other file and no network."""
        from ctfcalc.render.formats import render

        return render(self, "html", **style)

    def pdf(self, **style: Any) -> bytes:
        """The report for print. It needs pdflatex with TikZ."""
        from ctfcalc.render.formats import render

        return render(self, "pdf", **style)

    def _repr_html_(self) -> str:
        from ctfcalc.render.html import notebook_html

        return notebook_html(self)

    def _repr_latex_(self) -> str:
        return self.latex()

    def __repr__(self) -> str:
        return self.text()
