v 10400 3
X ./small.x
I 1000 5e26b9
s f /srv/db/small.x
s f linux-vdso.so.1
s 2a /usr/lib/heaptrack/libheaptrack_preload.so
s 1f /lib/x86_64-linux-gnu/libc.so.6
s 24 /lib/x86_64-linux-gnu/libunwind.so.8
s 24 /lib/x86_64-linux-gnu/libstdc++.so.6
s 23 /lib/x86_64-linux-gnu/libgcc_s.so.1
s 1b /lib64/ld-linux-x86-64.so.2
s 22 /lib/x86_64-linux-gnu/liblzma.so.5
s 1f /lib/x86_64-linux-gnu/libm.so.6
s c ./elf/rtld.c
i 7f4d5fe25bcf 8 0 b 0
t 1 0
s 8 _dl_init
s f ./elf/dl-init.c
i 7f4d5fe0fb33 8 c d 79
t 2 1
s 9 call_init
i 7f4d5fe0fa4d 8 e d 4a e d 1a
t 3 2
i 7f4d5f8a57b9 6
t 4 3
a 11c00 4
+ 0
s 6 _start
i 558c2177d0c0 1 f
t 5 0
s 16 __libc_start_main_impl
s 13 ../csu/libc-start.c
i 7f4d5fc2f304 4 10 11 168
t 6 5
s 16 __libc_start_call_main
s 26 ../sysdeps/nptl/libc_start_call_main.h
i 7f4d5fc2f249 4 12 13 3a
t 7 6
s 4 main
s f /srv/db/known.c
i 558c2177d077 1 14 15 b
t 8 7
s 5 inner
s 5 outer
s a leak_small
i 558c2177d1a9 1 16 15 5 17 15 6 18 15 7
t 9 8
a 40 9
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
+ 1
i 558c2177d07c 1 14 15 b
t a 7
s 5 churn
i 558c2177d1d9 1 19 15 8
t b a
a 100 b
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
+ 2
- 2
i 558c2177d081 1 14 15 b
t c 7
s 5 spike
i 558c2177d215 1 1a 15 9
t d c
a 100000 d
+ 3
+ 3
+ 3
+ 3
+ 3
+ 3
+ 3
+ 3
+ 3
+ 3
+ 3
c 1a
R ddc
+ 3
+ 3
+ 3
+ 3
+ 3
- 3
c 2c
R 132d
- 3
- 3
- 3
- 3
- 3
- 3
- 3
- 3
- 3
- 3
- 3
- 3
- 3
- 3
- 3
- 0
c 35
R 3aa

# strings: 26
# ips: 13
