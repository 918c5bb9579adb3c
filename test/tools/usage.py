# Help and the version; every misuse exits with 2 before a file is read.
# DEFINE: %{misuse} = %S/Inputs/exits 2 tirc
# RUN: tirc --version > %t
# RUN: tirc --help >> %t
# RUN: tirc run --help >> %t
# RUN: FileCheck %s --check-prefix=HELP < %t
# HELP: tirc {{[0-9]+\.[0-9]+\.[0-9]+}}
# HELP: {{^}}  -MF FILE
# HELP: Examples:
# HELP: --device auto|gpu|sim

# RUN: %{misuse} > %t
# CHECK: error: no input file
# RUN: %{misuse} k.py >> %t
# CHECK: error: name the output with -o
# RUN: %{misuse} k.py --emit obj >> %t
# CHECK: error: name the output with -o
# RUN: %{misuse} k.py -o k.bin >> %t
# CHECK: error: cannot tell what to write to 'k.bin'
# RUN: %{misuse} k.py -o k.o --emit sass >> %t
# CHECK: error: --emit does not know 'sass'; the choices are obj, shared,
# RUN: %{misuse} k.py -o k.o --arch sm_80,sm_70 >> %t
# CHECK: error: --arch does not know 'sm_70'; the choices are sm_75,
# RUN: %{misuse} k.py -o k.ptx --arch sm_80,sm_90 >> %t
# CHECK: error: ptx output holds one architecture
# RUN: %{misuse} k.py -o k.o -D N >> %t
# CHECK: error: -D takes NAME=VALUE, not 'N'
# RUN: %{misuse} k.py -o k.o -O2 >> %t
# CHECK: error: -O does not know '2'; the choices are 0, 3
# RUN: %{misuse} k.py -o k.o --limit colours=3 >> %t
# CHECK: error: --limit does not know 'colours'
# RUN: %{misuse} k.py -o k.o --limit num_sms=many >> %t
# CHECK: error: --limit num_sms takes a whole number
# RUN: %{misuse} k.py -o k.o --name class >> %t
# CHECK: error: --name: 'class' cannot name a C function
# RUN: %{misuse} k.py -o k.o --print-after lunch >> %t
# CHECK: error: --print-after does not know 'lunch'
# RUN: %{misuse} k.py -o k.o --frobnicate >> %t
# CHECK: error: unknown option '--frobnicate'
# RUN: %{misuse} k.py other.py -o k.o >> %t
# CHECK: error: unexpected argument 'other.py'
# RUN: %{misuse} chekc k.py >> %t
# CHECK: error: unknown command 'chekc'
# RUN: %{misuse} check k.py -o k.o >> %t
# CHECK: error: unknown option '-o'
# RUN: %{misuse} run k.py --device sim --bench >> %t
# CHECK: error: --bench times a GPU
# RUN: FileCheck %s < %t
