// For aarch64: `outer` calls `inner` with no frame pointer, and `elsewhere` through the PLT.
    .text
    .globl outer
    .type outer, %function
outer:
    .cfi_startproc
    str x30, [sp, -32]!
    .cfi_def_cfa_offset 32
    .cfi_offset 30, -32
    bl inner
    bl elsewhere
    ldr x30, [sp], 32
    ret
    .cfi_endproc
    .size outer, . - outer

    .type inner, %function
inner:
    .cfi_startproc
    nop
    ret
    .cfi_endproc
    .size inner, . - inner

    .type first, %function
first:
    .cfi_startproc
    .cfi_undefined 30
    bl outer
    .cfi_endproc
    .size first, . - first
