"""Rows of cells as a table. The first row is the header, and paragraphs of lines follow."""

from html import escape


def as_text(rows: list[list[str]], paragraphs: list[list[str]]) -> str:
    """Return aligned columns, the first to the left."""
    sizes = [max(map(len, column)) for column in zip(*rows, strict=True)]
    header, *body = (
        "  ".join([row[0].ljust(sizes[0]), *map(str.rjust, row[1:], sizes[1:])]) for row in rows
    )
    return "\n\n".join(map("\n".join, [[header, "-" * len(header), *body], *paragraphs]))


def as_html(rows: list[list[str]], paragraphs: list[list[str]]) -> str:
    """Return a table whose text stays text. Its classes keep MathJax from reading a $."""

    def line(tag: str, row: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"

    caption = "".join(f"<p>{'<br>'.join(map(escape, lines))}</p>" for lines in paragraphs)
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<caption style="caption-side: bottom; text-align: left">{caption}</caption>'
        f"<thead>{line('th', rows[0])}</thead>"
        f"<tbody>{''.join(line('td', row) for row in rows[1:])}</tbody></table>"
    )
