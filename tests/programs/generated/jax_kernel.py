import jax

divide = jax.jit(lambda x: 1.0 / (x + 1.0))
values = jax.numpy.ones(1 << 16)
for _ in range(1000):
    values = divide(values)
print(values.block_until_ready()[0])
