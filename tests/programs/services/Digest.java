import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.stream.IntStream;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.InflaterInputStream;

/** Digest SOCKET: answers each line N with the SHA-256 of "0,1,...,N-1", a thread a client. */
final class Digest {
    private static String answer(int count) throws IOException, NoSuchAlgorithmException {
        String text = IntStream.range(0, count).mapToObj(String::valueOf).collect(joining(","));
        var packed = new ByteArrayOutputStream();
        try (var out = new DeflaterOutputStream(packed)) {
            out.write(text.getBytes(US_ASCII));
        }
        try (var in = new InflaterInputStream(new ByteArrayInputStream(packed.toByteArray()))) {
            byte[] digest = MessageDigest.getInstance("SHA-256").digest(in.readAllBytes());
            return HexFormat.of().formatHex(digest);
        }
    }

    private static void serve(SocketChannel client) {
        try (var lines = new BufferedReader(Channels.newReader(client, US_ASCII))) {
            for (String line; (line = lines.readLine()) != null; ) {
                client.write(US_ASCII.encode(answer(Integer.parseInt(line)) + "\n"));
            }
        } catch (IOException | NoSuchAlgorithmException error) {
            error.printStackTrace();
        }
    }

    public static void main(String[] arguments) throws IOException {
        var server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        server.bind(UnixDomainSocketAddress.of(arguments[0]));
        while (true) {
            SocketChannel client = server.accept();
            new Thread(() -> serve(client)).start();
        }
    }
}
