"""nce-embed: from pictures or texts to the files that `nce cluster` takes. It needs no libnce."""

from nce.embed._command import main

__all__ = ["main"]
