"""Prints the CPU seconds of warm convolutions, whose kernel oneDNN generates in writable memory."""

import importlib
import time

torch = importlib.import_module("torch")
torch.set_num_threads(1)
images, filters = torch.ones(8, 64, 58, 58), torch.ones(64, 64, 3, 3)
for _ in range(3):
    torch.nn.functional.conv2d(images, filters)
start = time.process_time()
for _ in range(40):
    torch.nn.functional.conv2d(images, filters)
print(time.process_time() - start)
