"""Khronos's tools and clang, as the makers and the judges of modules."""

import subprocess

import nirpy


class Tools:
    def __init__(self, program, folder):
        self.program = program
        self.folder = folder

    def run(self, name, *arguments, data=b""):
        command = [self.program(name), *arguments]
        done = subprocess.run(command, input=data, capture_output=True, cwd=self.folder)
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
        return done.stdout

    def assemble(self, text, env="vulkan1.1"):
        return self.run("spirv-as", "--target-env", env, "-", "-o", "-", data=text.encode())

    def disassemble(self, module):
        return self.run("spirv-dis", "--no-header", "--no-indent", "-", data=module).decode()

    def glslang(self, source, stage="comp", env="vulkan1.1", options=()):
        (self.folder / f"shader.{stage}").write_text(source)
        self.run("glslang", "-V", "--target-env", env, *options, f"shader.{stage}", "-o", "out.spv")
        return (self.folder / "out.spv").read_bytes()

    def clang(self, source, options=("-O0", "-Xclang", "-disable-O0-optnone")):
        fixed = "-c -x cl -cl-std=CL2.0 -target spir64 -Xclang -no-opaque-pointers -emit-llvm"
        bitcode = self.run("clang-15", *fixed.split(), *options, "-", "-o-", data=source.encode())
        return self.run("llvm-spirv-15", "--spirv-max-version=1.2", "-", "-o", "-", data=bitcode)

    def complaint(self, module, env):
        command = [self.program("spirv-val"), "--target-env", *env.split(), "-"]
        done = subprocess.run(command, input=module, capture_output=True)
        return (done.stderr + done.stdout).decode() if done.returncode else ""

    def validate(self, module, env="vulkan1.1"):
        assert not (complaint := self.complaint(module, env)), complaint

    def through(self, module, pipeline="", env="vulkan1.1"):
        """What nirpy makes of a module, which spirv-val must accept."""
        shader = nirpy.loads(module)
        nirpy.optimize(shader, pipeline)
        written = nirpy.dumps(shader, "spv")
        self.validate(written, env)
        return written
