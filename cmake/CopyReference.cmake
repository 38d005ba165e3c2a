# Copies a page that mlir-tblgen wrote from FROM to TO.

file(READ ${FROM} text)
# TableGen would end a description at "}]", so shardings in one escape it.
string(REPLACE "}\\]" "}]" text "${text}")
string(REPLACE "[TOC]\n" "" text "${text}")
file(WRITE ${TO} "${text}")
