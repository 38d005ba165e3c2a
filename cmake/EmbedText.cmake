# Joins the files in the list FROM, and writes them to TO as one C++ string literal.

set(text "")
foreach(file IN LISTS FROM)
  file(READ ${file} part)
  string(APPEND text "${part}")
endforeach()
file(WRITE ${TO} "R\"embedded(${text})embedded\"\n")
