tirc_add_unit_tests(ir tirc_ir)
