package org.apache.hadoop.io.compress;

import io.airlift.compress.lzo.LzoCompressor;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/**
 * Lets the secure lab's node write LZO with no native library; Hadoop looks for this name. It uses
 * only aircompressor's compressor, since that library's own codec does not work inside a TFile.
 */
public class LzoCodec extends DefaultCodec {
  @Override
  public Compressor createCompressor() {
    return null;
  }

  @Override
  public CompressionOutputStream createOutputStream(OutputStream sink, Compressor unused) {
    LzoCompressor lzo = new LzoCompressor();
    DataOutputStream blocks = new DataOutputStream(sink);
    return new CompressionOutputStream(sink) {
      @Override
      public void write(byte[] bytes, int start, int length) throws IOException {
        if (length > 0) {
          byte[] packed = new byte[lzo.maxCompressedLength(length)];
          int size = lzo.compress(bytes, start, length, packed, 0, packed.length);
          blocks.writeInt(length);
          blocks.writeInt(size);
          blocks.write(packed, 0, size);
        }
      }

      @Override
      public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
      }

      @Override
      public void finish() {}

      @Override
      public void resetState() {}
    };
  }
}
