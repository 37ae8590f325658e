"""Asks wgpu whether it takes a module, in a process of its own: some modules make it abort."""

import pickle
import subprocess
import sys

FEATURES = {"shader-f16", "shader-f64", "shader-int64", "subgroup", "clip-distances", "immediates"}
FEATURES |= {"primitive-index", "dual-source-blending", "bgra8unorm-storage"}
FEATURES |= {"texture-adapter-specific-format-features", "texture-binding-array"}


class Naga:
    def __init__(self):
        self.process = None

    def refusal(self, code):
        """wgpu's message about WGSL text or SPIR-V bytes, or "" if it takes them."""
        if self.process is None:
            pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            self.process = subprocess.Popen([sys.executable, __file__], **pipes)
        pickle.dump(code, self.process.stdin)
        self.process.stdin.flush()
        try:
            return pickle.load(self.process.stdout)
        except EOFError:
            self.close()
            return "wgpu aborts"

    def close(self):
        if self.process is not None:
            self.process.communicate()
            self.process = None


def serve():
    import wgpu

    adapters = wgpu.gpu.enumerate_adapters_sync()
    adapter = next(adapter for adapter in adapters if adapter.info["backend_type"] == "Vulkan")
    device = adapter.request_device_sync(required_features=sorted(FEATURES & set(adapter.features)))
    while sys.stdin.buffer.peek(1):
        try:
            device.create_shader_module(code=pickle.load(sys.stdin.buffer))
            message = ""
        except wgpu.GPUError as error:
            message = " ".join(str(error).split())
        pickle.dump(message, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
