// Work for the large program: a few dozen pages of text, formulas and tables.
#set heading(numbering: "1.1")
#set par(justify: true)
#outline()
#for part in range(100) [
  = Part #part
  #lorem(400)
  $ sum_(k=1)^#part k^2 / sqrt(x + #part) $
  #table(columns: 4, ..range(24).map(cell => [#(cell * part)]))
]
