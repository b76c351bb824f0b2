# Fills in doall.1.in from the command's own help, so that the two cannot disagree. $DOALL is the command, and
# the variable `page` is the file to write.

function escaped(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  return "\\&" text
}

function describe(name,    help, line, listing) {
  help = "\"$DOALL\" " name " --help"
  help | getline line
  print ".SS " escaped(substr(line, length("usage: ") + 1)) > page
  help | getline line
  print escaped(toupper(substr(line, 3, 1)) substr(line, 4) ".") > page
  while ((help | getline line) > 0) {
    sub(/^ +/, "", line)
    if (listing && match(line, /  +/) && line !~ /--help/)
      print ".TP\n.B " escaped(substr(line, 1, RSTART - 1)) "\n" escaped(substr(line, RSTART + RLENGTH)) > page
    if (line == "options:") listing = 1
  }
  close(help)
}

$0 == "@COMMANDS@" {
  overview = "\"$DOALL\" --help"
  while ((overview | getline) > 0)
    if (/^  [a-z]/) describe($1)
  if (close(overview) != 0) exit 1
  next
}

{
  sub(/@VERSION@/, version)
  print > page
}
