"""The file formats. A reader fills a `Draft`, which becomes a system; a writer spells out a `Plan`."""
