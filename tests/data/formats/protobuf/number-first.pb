pytorch2.1:

x