"""What a run is turned into: tables, a spreadsheet and a web page, all from one summary."""
