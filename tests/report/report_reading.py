"""A report's parts, as its reader sees them."""

import html
import re


def section(page, name):
    return re.search(f'<section id="{name}".*?</section>', page, re.DOTALL)[0]


def rows_of(markup):
    return [
        [html.unescape(cell) for cell in re.findall(r"<t[hd](?: [^>]*)?>(.*?)</t[hd]>", row, re.S)]
        for row in re.findall(r"<tr.*?</tr>", markup, re.S)
    ]
