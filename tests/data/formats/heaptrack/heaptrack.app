v 10400 3
X ./app
I 1000 5e0000
s 4 main
