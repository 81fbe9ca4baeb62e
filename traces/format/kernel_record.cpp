#include "traces/format/kernel_record.h"

namespace smsim {
namespace {

void write_shape(Dim3 shape, ByteWriter& out) {
  for (const std::uint32_t size : {shape.x, shape.y, shape.z}) out.number(size);
}

Dim3 read_shape(ByteReader& in, Dim3 largest, std::uint64_t most) {
  const Dim3 shape{in.word(largest.x), in.word(largest.y), in.word(largest.z)};
  in.check(shape.count() >= 1 && shape.count() <= most, "a shape is out of range");
  return shape;
}

void write_program(const sass::Program& program, ByteWriter& out) {
  out.text(program.name);
  out.number(program.architecture);
  out.number(program.code.size());
  for (const sass::Instruction& instruction : program.code) {
    for (const std::uint64_t half : instruction.encoding) out.number(half);
    out.text(instruction.text);
  }
  out.number(program.files.size());
  for (const std::string& file : program.files) out.text(file);
  out.number(program.lines.size());
  for (const sass::SourceLine& line : program.lines) {
    for (const std::uint32_t field : {line.first, line.file, line.line}) out.number(field);
  }
}

sass::Program read_program(ByteReader& in) {
  sass::Program program;
  program.name = in.text();
  program.architecture = static_cast<int>(in.number(INT16_MAX));
  for (std::size_t left = in.count(); left > 0; --left) {
    const std::array<std::uint64_t, 2> encoding{in.number(), in.number()};
    program.code.push_back(sass::parse_instruction(in.text(), encoding));
  }
  in.check(!program.code.empty(), "a kernel has no code");
  for (std::size_t left = in.count(); left > 0; --left) program.files.emplace_back(in.text());
  for (std::size_t left = in.count(); left > 0; --left) {
    program.lines.push_back({in.word(), in.word(), in.word()});
    in.check(program.lines.back().file < program.files.size(), "a source line has no file");
  }
  return program;
}

}  // namespace

void write_kernel(const Kernel& kernel, ByteWriter& out) {
  write_program(kernel.program, out);
  write_shape(kernel.grid, out);
  write_shape(kernel.block, out);
  out.number(kernel.cluster ? 1 : 0);
  if (kernel.cluster) write_shape(*kernel.cluster, out);
  out.number(kernel.cooperative ? 1 : 0);
  for (const std::uint32_t field :
       {kernel.registers, kernel.static_shared, kernel.dynamic_shared, kernel.stack_bytes, kernel.barriers}) {
    out.number(field);
  }
}

Kernel read_kernel(ByteReader& in) {
  Kernel kernel;
  kernel.program = read_program(in);
  kernel.grid = read_shape(in, kLargestGrid, kLargestGrid.count());
  kernel.block = read_shape(in, kLargestBlock, kMostThreads);
  if (in.number(1) == 1) kernel.cluster = read_shape(in, kLargestBlock, kMostClusterBlocks);
  kernel.cooperative = in.number(1) == 1;
  kernel.registers = in.word(sass::kZeroRegister);
  kernel.static_shared = in.word(kMostSharedBytes);
  kernel.dynamic_shared = in.word(kMostSharedBytes);
  kernel.stack_bytes = in.word();
  kernel.barriers = in.word(16);
  return kernel;
}

}  // namespace smsim
