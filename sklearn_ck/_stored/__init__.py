"""Formats, migrations, and all that only an old pickle needs.

`formats` and `plain` serve the whole package. The rest builds on the package, which imports
`migrations`, and knows nothing else of old formats.
"""
